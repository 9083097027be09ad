//! Picks out what is new in each request, since each repeats the conversation so far.

use std::collections::HashMap;

use crate::{Message, Role};

#[derive(Default)]
pub(super) struct Transcript {
    /// How often each message has stood in one conversation.
    seen: HashMap<blake3::Hash, usize>,
}

impl Transcript {
    pub(super) fn news(&mut self, request: Vec<Message>, reply: Option<&Message>) -> Vec<Message> {
        let mut counts = HashMap::new();
        let mut is_new = |message: &Message| {
            let key = identity(message);
            let (count, seen) = (counts.entry(key).or_default(), self.seen.entry(key).or_default());
            *count += 1;
            std::mem::replace(seen, (*seen).max(*count)) < *count
        };
        let news = request.into_iter().filter(&mut is_new).collect();
        reply.map(is_new);
        news
    }
}

/// Harnesses send a reply back without its reasoning, and with ids and spaces of their own.
fn identity(message: &Message) -> blake3::Hash {
    let names: Vec<_> = message.calls.iter().map(|it| &it.name).collect();
    let text = if message.role == Role::Assistant { message.text.trim() } else { &message.text };
    blake3::hash(format!("{:?}{names:?}{:?}{text}", message.role, message.call_id).as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_message_is_kept_once_for_each_time_that_it_was_said() {
        let [task, wrong] = ["task", "wrong"].map(|it| Message::new(Role::User, it));
        let (code, mut transcript) = (Message::new(Role::Assistant, "code"), Transcript::default());
        let mut conversation = vec![task.clone()];
        for expected in [&task, &wrong, &wrong] {
            let reply = Message { reasoning: "Hm.".into(), ..code.clone() };
            assert_eq!(
                transcript.news(conversation.clone(), Some(&reply)),
                std::slice::from_ref(expected)
            );
            conversation.extend([code.clone(), wrong.clone()]);
        }
    }
}
