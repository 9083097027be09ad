//! What a judge keeps running from one verdict to the next, such as a fork server.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

/// Holds one value of each type that is asked for.
#[derive(Default)]
pub struct Warm(Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>);

impl Warm {
    pub fn get<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut values = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let value = values.entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(T::default()));
        Arc::clone(value).downcast().expect("a value is kept under its own type")
    }
}
