mod folders;
mod harnesses;
