//! Keyword arguments, as the recorder takes them.

use std::ffi::CString;

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyString};

use super::library::{Library, c_string};
use super::numbers;

#[derive(Clone)]
enum Value {
    Int(i64),
    Uint(u64),
    Float(f64),
    Text(CString),
}

/// They are converted at once: a span keeps no object alive, and its time is not spent on them.
#[derive(Clone, Default)]
pub struct Arguments(Vec<(u32, Value)>);

impl Arguments {
    #[inline]
    pub fn of(library: &Library, keywords: Option<&Bound<PyDict>>) -> PyResult<Self> {
        let mut list = Vec::new();
        for (name, object) in keywords.into_iter().flatten() {
            let key = numbers::key(name.py(), library, &name.cast::<PyString>()?.to_string_lossy());
            let value = convert(&object).or_else(|error| {
                // What runs without being recorded must run when it is.
                let broken = error.is_instance_of::<PyException>(name.py());
                if broken { Ok(Value::Text(c"<unprintable>".into())) } else { Err(error) }
            });
            list.push((key, value?));
        }
        Ok(Self(list))
    }

    /// Gives them to the instant just before, or else to the latest open span.
    #[inline]
    pub fn attach(&self, library: &Library) {
        for &(key, ref value) in &self.0 {
            match *value {
                Value::Int(value) => (library.arg_int)(key, value),
                Value::Uint(value) => (library.arg_uint)(key, value),
                Value::Float(value) => (library.arg_double)(key, value),
                // SAFETY: the string outlives the call.
                Value::Text(ref text) => unsafe { (library.arg_string)(key, text.as_ptr()) },
            }
        }
    }
}

fn convert(object: &Bound<PyAny>) -> PyResult<Value> {
    let text = |text: &Bound<PyString>| Value::Text(c_string(&text.to_string_lossy()));
    if let Ok(string) = object.cast::<PyString>() {
        return Ok(text(string));
    }
    if let Ok(float) = object.cast::<PyFloat>() {
        return Ok(Value::Float(float.value()));
    }
    // These take NumPy's scalars too. An integer past 64 bits stays exact, as text.
    let integer = object.extract().map(Value::Int).or_else(|_| object.extract().map(Value::Uint));
    integer.or_else(|_| {
        let real = object.hasattr("is_integer")? && !object.hasattr("__index__")?;
        Ok(if real { Value::Float(object.extract()?) } else { text(&object.str()?) })
    })
}
