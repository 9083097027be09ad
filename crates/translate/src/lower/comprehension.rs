//! Comprehensions and generator expressions, which are unrolled.

use ruff_python_ast as ast;

use super::value::Value;
use super::{Frame, Lowerer, Result};

impl<'a> Lowerer<'a> {
    pub(super) fn comprehension(
        &mut self,
        item: &'a ast::Expr,
        loops: &'a [ast::Comprehension],
    ) -> Result<Vec<Value<'a>>> {
        let outer = self.frame;
        self.frames.push(Frame {
            parent: Some(outer),
            is_library: self.is_library(),
            ..Frame::default()
        });
        self.frame = self.frames.len() - 1;
        let mut items = Vec::new();
        self.gather(item, loops, &mut items)?;
        self.frame = outer;
        Ok(items)
    }

    fn gather(
        &mut self,
        item: &'a ast::Expr,
        loops: &'a [ast::Comprehension],
        items: &mut Vec<Value<'a>>,
    ) -> Result<()> {
        let Some((first, inner)) = loops.split_first() else {
            let value = self.eval(item)?;
            items.push(if self.is_library() { value } else { self.settle(value) });
            return Ok(());
        };
        let source = self.eval(&first.iter)?;
        'items: for value in self.items(&source)? {
            self.assign(&first.target, value)?;
            for test in &first.ifs {
                let test = self.condition(test)?;
                if self.known(&test, "the filter of a comprehension")? == 0 {
                    continue 'items;
                }
            }
            self.gather(item, inner, items)?;
        }
        Ok(())
    }
}
