//! Bounds the depth of a Python file's tree from its tokens, since walking or dropping a very deep
//! one would overflow the stack.

use ruff_python_ast::token::TokenKind as Token;
use ruff_python_parser::{Mode, lexer};

pub(crate) const MOST_DEPTH: usize = 2000;

/// The file, a block or a bracket.
#[derive(Default)]
struct Level {
    /// The depth at which it begins.
    start: usize,
    /// Of its current item: the operations, and the depth of the deepest level in it.
    operations: usize,
    inner: usize,
    /// A lambda's parameters have commas, which do not end it.
    has_lambda: bool,
    deepest_item: usize,
}

pub(crate) fn is_too_deep(text: &str) -> bool {
    let mut lexer = lexer::lex(text, Mode::Module);
    let (mut level, mut outer) = (Level::default(), Vec::new());
    while level.start + level.deepest_item <= MOST_DEPTH {
        match lexer.next_token() {
            Token::EndOfFile => return false,
            Token::Lpar | Token::Lsqb | Token::Lbrace | Token::Indent => {
                level.operations += 1;
                let start = level.start + level.operations;
                outer.push(std::mem::replace(&mut level, Level { start, ..Level::default() }));
            }
            Token::Rpar | Token::Rsqb | Token::Rbrace | Token::Dedent => {
                let Some(around) = outer.pop() else { continue };
                level = Level { inner: around.inner.max(level.deepest_item), ..around };
            }
            Token::Comma if level.has_lambda => {}
            Token::Comma | Token::Newline => {
                level = Level { operations: 0, inner: 0, has_lambda: false, ..level };
            }
            other => {
                level.has_lambda |= other == Token::Lambda;
                let opens_text = matches!(other, Token::FStringStart | Token::TStringStart);
                level.operations +=
                    usize::from(other.is_operator() || other.is_keyword() || opens_text);
            }
        }
        level.deepest_item = level.deepest_item.max(level.operations + level.inner);
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn depth_counts_however_it_is_reached_and_length_does_not() {
        let chain = |links: usize| "+a".repeat(links);
        let deep = [
            format!("a{}", chain(2001)),
            "(".repeat(2001),
            "lambda a, b: ".repeat(2001),
            format!("{}a{}", "(".repeat(50), format!("{})", chain(50)).repeat(50)),
            format!("a{}", ".b()".repeat(1001)),
        ];
        assert_eq!(deep.map(|it| is_too_deep(&it)), [true; 5]);
        let long = [
            format!("[{}]", "-1, f(a + b), ".repeat(5000)),
            "if a:\n    b = (c + 1) * 2\n".repeat(5000),
            format!("a{}", " + f(b * c[i, j - 1])".repeat(900)),
        ];
        assert_eq!(long.map(|it| is_too_deep(&it)), [false; 3]);
    }
}
