//! Comprehensions, which are unrolled, and generator expressions.

use ruff_python_ast as ast;

use super::loops::MOST_UNROLLED;
use super::sequence::is_known;
use super::value::{Generator, Value};
use super::{Lowerer, Result};
use crate::ir::Expr;

impl<'a> Lowerer<'a> {
    pub(super) fn generator(&mut self, it: &'a ast::ExprGenerator) -> Result<Value<'a>> {
        let only = match &it.generators[..] {
            [only] if only.ifs.is_empty() && !self.is_library() => only,
            loops => return Ok(self.comprehension(&it.elt, loops)?.into_iter().collect()),
        };
        let source = self.eval(&only.iter)?;
        let source = self.settle(source);
        let is_short = self.length(&source)?.as_int().is_some_and(|it| it <= MOST_UNROLLED)
            || is_known(&source);
        let (item, target, frame) = (&*it.elt, &only.target, self.frame);
        Ok(Value::Generator(Generator { item, target, source, is_short, frame }.into()))
    }

    pub(super) fn generated(&mut self, generator: &Generator<'a>, at: Expr) -> Result<Value<'a>> {
        self.within_scope(generator.frame, |this| {
            let value = this.item(&generator.source, at)?;
            this.assign(generator.target, value)?;
            let item = this.eval(generator.item)?;
            Ok(this.settle(item))
        })
    }

    pub(super) fn comprehension(
        &mut self,
        item: &'a ast::Expr,
        loops: &'a [ast::Comprehension],
    ) -> Result<Vec<Value<'a>>> {
        let mut items = Vec::new();
        self.within_scope(self.frame, |this| this.gather(item, loops, &mut items))?;
        Ok(items)
    }

    fn within_scope<T>(
        &mut self,
        parent: usize,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outer = self.frame;
        self.enter_frame(parent);
        let result = work(self);
        self.frame = outer;
        result
    }

    fn gather(
        &mut self,
        item: &'a ast::Expr,
        loops: &'a [ast::Comprehension],
        items: &mut Vec<Value<'a>>,
    ) -> Result<()> {
        let Some((first, inner)) = loops.split_first() else {
            let value = self.eval(item)?;
            items.push(self.keep(value));
            return Ok(());
        };
        let source = self.eval(&first.iter)?;
        let source = self.keep(source);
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
