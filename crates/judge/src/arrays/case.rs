//! The arguments of one call.

use fairlap_task::{Arg, Bindings, Kernel, Role};

use super::distribution::Distribution;
use super::value::Value;

#[derive(Clone, Debug)]
pub(crate) struct Case {
    pub(crate) sizes: Bindings,
    pub(crate) distribution: Distribution,
    /// One for each of the kernel's arguments.
    pub(crate) values: Vec<Value>,
}

impl Case {
    pub(crate) fn bytes(&self) -> usize {
        self.values.iter().map(|value| value.byte_count()).sum()
    }

    /// What the outputs hold beforehand makes no difference.
    pub(crate) fn has_inputs_of(&self, other: &Self, kernel: &Kernel) -> bool {
        let mut pairs = kernel.args.iter().zip(self.values.iter().zip(&other.values));
        self.sizes == other.sizes
            && pairs.all(|(arg, (one, other))| arg.role == Role::Out || one == other)
    }

    /// The output arguments, with what they hold before the call.
    pub(crate) fn outputs<'a>(
        &'a self,
        kernel: &'a Kernel,
    ) -> impl Iterator<Item = (&'a Arg, &'a Value)> {
        kernel.args.iter().zip(&self.values).filter(|(arg, _)| arg.is_output())
    }

    /// Enough to make the call again: the sizes, the scalars and the kind of values.
    pub(crate) fn describe(&self, kernel: &Kernel) -> String {
        const MOST_NAMED: usize = 12;
        let sizes = self.sizes.iter().map(|(name, value)| format!("{name}={value}"));
        let scalars = (kernel.args.iter().zip(&self.values))
            .filter(|(arg, value)| value.shape.is_none() && !self.sizes.contains_key(&arg.name))
            .map(|(arg, value)| format!("{}={}", arg.name, value.show(0)));
        let named: Vec<_> = sizes.chain(scalars).take(MOST_NAMED).collect();
        let named =
            if named.is_empty() { String::new() } else { format!("at {} ", named.join(", ")) };
        format!("{named}on {}", self.distribution.description())
    }
}
