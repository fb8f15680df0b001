//! A `tracing` layer: spans become states, events become instants, and fields become arguments.
//!
//! ```
//! use tracing_subscriber::prelude::*;
//!
//! tracing_subscriber::registry().with(weftline::tracing::layer()).init();
//! let _request = tracing::info_span!("request", id = 7).entered();
//! tracing::info!(bytes = 512, "read");
//! ```

use std::fmt::{Debug, Write};
use std::ptr;

use tracing_core::field::{Field, Visit};
use tracing_core::span::{Attributes, Id, Record};
use tracing_core::{Event, Metadata, Subscriber};
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;

use crate::{Value, backend};

/// The layer under `weftline run`, and else `None`, which is a layer that enables nothing.
pub fn layer() -> Option<Layer> {
    // Every name's number is 0 outside `weftline run`, while a pause changes none.
    (backend::key("message") != 0).then_some(Layer(()))
}

/// What [`layer`] makes.
#[derive(Debug)]
pub struct Layer(());

/// A span's fields, which are attached each time that it is entered.
#[derive(Default)]
struct Fields(Vec<(u32, Kept)>);

enum Kept {
    Number(Value<'static>),
    Text(String),
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> tracing_subscriber::Layer<S> for Layer {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        self.on_record(id, &Record::new(attributes.values()), context);
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        if values.is_empty() {
            return;
        }
        // Before the span's lock, since a field's `Debug` may use `tracing` itself.
        let mut new = Fields::default();
        values.record(&mut new);
        let Some(span) = context.span(id) else { return };
        let mut extensions = span.extensions_mut();
        let Some(Fields(fields)) = extensions.get_mut() else {
            return extensions.insert(new);
        };
        fields.retain(|(old, _)| new.0.iter().all(|(key, _)| key != old));
        fields.append(&mut new.0);
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        let Some(span) = context.span(id) else { return };
        (backend::get().weftline_enter)(region(span.metadata()));
        if let Some(fields) = span.extensions().get::<Fields>() {
            fields.attach();
        }
    }

    fn on_exit(&self, id: &Id, context: Context<'_, S>) {
        let Some(span) = context.span(id) else { return };
        (backend::get().weftline_leave)(region(span.metadata()));
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        if !crate::is_recording() {
            return;
        }
        let mut fields = Fields::default();
        event.record(&mut fields);
        (backend::get().weftline_instant)(region(event.metadata()));
        fields.attach();
    }
}

fn region(site: &'static Metadata<'static>) -> u32 {
    backend::remembered((ptr::from_ref(site).addr(), 0, 0), || {
        backend::region(site.name(), site.file().unwrap_or(""), site.line().unwrap_or(0))
    })
}

impl Fields {
    fn push(&mut self, field: &Field, value: Kept) {
        let name = field.name();
        let key = backend::remembered((name.as_ptr().addr(), name.len(), 0), || backend::key(name));
        self.0.push((key, value));
    }

    fn attach(&self) {
        for (key, value) in &self.0 {
            match value {
                Kept::Number(number) => number.attach_as(*key),
                Kept::Text(text) => Value::Text(text).attach_as(*key),
            }
        }
    }
}

impl Visit for Fields {
    fn record_i64(&mut self, field: &Field, value: i64) {
        self.push(field, Kept::Number(value.into()));
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.push(field, Kept::Number(value.into()));
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.push(field, Kept::Number(value.into()));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.push(field, Kept::Text(value.to_owned()));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        let mut text = String::new();
        // `format!` would panic where a `Debug` fails.
        let _ = write!(text, "{value:?}");
        self.push(field, Kept::Text(text));
    }
}
