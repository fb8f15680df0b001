//! Asks the scopes about events, and notes which rules have matched.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use weftline_model::{LabelId, ProcessId};
use weftline_scope::{Facts, Kind, Rule, Scope, Truth, split_function};

use crate::catalogue::Catalogue;
use weftline_store::Definitions;

pub struct Rules<'a> {
    pub definitions: &'a Definitions,
    scopes: Vec<Scope>,
    /// Those that `run` was given. The instrumenter reports on its own.
    watched: Vec<(Rule, AtomicBool)>,
}

impl<'a> Rules<'a> {
    pub fn new(catalogue: &Catalogue, definitions: &'a Definitions) -> Option<Self> {
        let mut rules = Self { definitions, scopes: Vec::new(), watched: Vec::new() };
        for (text, built_in) in &catalogue.scopes {
            let Ok(scope) = Scope::parse(text) else { continue };
            let watched = scope.rules().iter().filter(|_| !built_in);
            rules.watched.extend(watched.map(|rule| (rule.clone(), AtomicBool::new(false))));
            rules.scopes.push(scope);
        }
        // What the recorder left out has matched too.
        if rules.scopes.iter().any(|scope| !scope.may_keep_tasks()) {
            rules.ask(&Facts { kind: Kind::Task, ..Facts::default() });
        }
        for (id, process) in (0..).map(ProcessId).zip(&catalogue.processes) {
            for tag in process.tags.iter().filter(|tag| **tag != process.tag(0)) {
                let facts = rules.facts(Kind::Span, tag.label, id);
                if process.is_profile() || rules.keeps(&facts) == Truth::No {
                    rules.ask(&facts);
                }
            }
        }
        (!rules.scopes.is_empty()).then_some(rules)
    }

    /// What is the same for all events of a label in a process.
    pub fn facts(&self, kind: Kind, label: LabelId, process: ProcessId) -> Facts<'a> {
        let label = self.definitions.labels()[label.index()];
        let region = &self.definitions.regions()[label.region.index()];
        let site = label.site.map(|site| &self.definitions.sites[site.index()]);
        let function = site.map_or(&region.name, |site| &site.function);
        let (class, method) = match function.strip_prefix(&region.class) {
            Some(rest) if rest.starts_with('.') => (region.class.as_str(), &rest[1..]),
            _ => split_function(function),
        };
        let (file, line) = match site.filter(|_| region.file.is_empty()) {
            Some(site) => (&site.file, site.line),
            None => (&region.file, region.line),
        };
        Facts {
            kind,
            region: Some(&region.name),
            class: Some(class),
            method: Some(method),
            file: Some(file),
            line: Some(line),
            process: Some(self.definitions.processes[process.index()].number),
            ..Facts::default()
        }
    }

    pub fn keeps(&self, facts: &Facts) -> Truth {
        self.scopes.iter().map(|scope| scope.keeps(facts)).min().unwrap_or(Truth::Yes)
    }

    /// Whether an event is kept, and whether a rule that has not matched yet might with more facts.
    pub fn ask(&self, facts: &Facts) -> (Truth, bool) {
        let mut is_open = false;
        for (rule, matched) in self.watched.iter().filter(|it| !it.1.load(Relaxed)) {
            match rule.matches(facts) {
                Truth::Yes => matched.store(true, Relaxed),
                truth => is_open |= truth == Truth::Maybe,
            }
        }
        (self.keeps(facts), is_open)
    }

    pub fn warnings(self, catalogue: &Catalogue) -> Vec<String> {
        let is_profile = catalogue.processes.iter().any(|process| process.is_profile());
        let what = match is_profile {
            true => "matched no region by its name alone, which is all that --profile goes by",
            false => "matched nothing",
        };
        let unmatched = self.watched.into_iter().filter(|it| !it.1.load(Relaxed));
        unmatched
            .map(|(rule, _)| {
                format!("The scope's rule on line {} {what}: {}", rule.line, rule.text)
            })
            .collect()
    }
}
