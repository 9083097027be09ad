//! All the code that a function may run, going by names.

use fairlap_task::prototype::Outline;
use fairlap_task::prototype::tokens::Token;
use indexmap::IndexSet;

const MOST_TOKENS: usize = 200_000;

/// `body`, and then the functions, macros and tables that it names, directly or not.
pub(in crate::scaffold) fn reached(body: &[Token], outline: &Outline) -> Vec<Token> {
    let (mut all, mut seen, mut at) = (body.to_vec(), IndexSet::new(), 0);
    while at < all.len().min(MOST_TOKENS) {
        let name = all[at].text.clone();
        if all[at].is_name() && seen.insert(name.clone()) {
            let bodies = outline.functions.iter().filter(|it| it.name == name).map(|it| &it.body);
            for code in bodies.chain(outline.definitions.get(&name)) {
                all.push(Token::new(";"));
                all.extend_from_slice(code);
            }
        }
        at += 1;
    }
    all
}
