//! Chooses the sites that get probes: those that a rule can match, those on the way to one, and
//! the calls that may lie between a `finish` and an `async`.

use rustc_hash::{FxHashMap, FxHashSet};
use weftline_scope::{Facts, Kind, Rule, Scope, Truth};
use weftline_spool::probe::{Role, region_name};

use crate::survey::{APPLY, Call, Context, Form, Site, Survey};

pub struct Choice {
    /// By file and site: the probe's number.
    pub files: Vec<Vec<Option<usize>>>,
    pub idle_rules: Vec<Rule>,
}

/// A file and a place in it.
type Spot = (usize, Context);

struct Graph<'s, 'a, 't> {
    surveys: &'s [Survey<'a, 't>],
    /// Each with its file.
    callers: FxHashMap<&'a str, Vec<(usize, Call<'a>)>>,
}

impl Choice {
    pub fn of(surveys: &[Survey], scope: Option<&Scope>) -> Self {
        let mut idle_rules = scope.map_or(Vec::new(), |scope| scope.rules().to_vec());
        let mut is_wanted = |survey: &Survey, site: &Site| {
            let (Some(kind), Some(scope)) = (kind(site.form), scope) else {
                return kind(site.form).is_some();
            };
            let region = region_name(site.form.word(), survey.path, site.line);
            let facts = Facts {
                kind,
                region: Some(&region),
                class: Some(&site.class),
                method: Some(site.method),
                file: Some(survey.path),
                line: Some(site.line),
                communicator: Some(""),
                ..Facts::default()
            };
            idle_rules.retain(|rule| rule.matches(&facts) == Truth::No);
            scope.keeps(&facts) != Truth::No
        };
        let mut chosen: Vec<Vec<bool>> = surveys
            .iter()
            .map(|survey| survey.sites.iter().map(|site| is_wanted(survey, site)).collect())
            .collect();

        let mut graph = Graph { surveys, callers: FxHashMap::default() };
        for (file, survey) in surveys.iter().enumerate() {
            for &call in &survey.calls {
                graph.callers.entry(call.name).or_default().push((file, call));
            }
        }
        graph.climb(graph.spots(&chosen, |_| true), |file, index| {
            let form = surveys[file].sites[index].form;
            chosen[file][index] |= matches!(kind(form), Some(Kind::Task | Kind::At | Kind::Finish));
            true
        });
        let spawns = |form| matches!(form, Form::Async | Form::AtAsync | Form::AtEach);
        graph.climb(graph.spots(&chosen, spawns), |file, index| {
            let form = surveys[file].sites[index].form;
            chosen[file][index] |= matches!(form, Form::Call(_));
            form != Form::Finish
        });

        let mut next = 0..;
        let mut number = |(chosen, site): (bool, &Site)| {
            (chosen && site.obstacle.is_none()).then(|| next.next()).flatten()
        };
        let files = chosen.into_iter().zip(surveys);
        let files =
            files.map(|(own, it)| own.into_iter().zip(&it.sites).map(&mut number).collect());
        Self { files: files.collect(), idle_rules }
    }
}

fn kind(form: Form) -> Option<Kind> {
    Some(match Role::of(form.word()) {
        Role::Spawn => Kind::Task,
        Role::Visit | Role::Fetch => Kind::At,
        Role::Finish => Kind::Finish,
        Role::Clock => Kind::Clock,
        Role::When => Kind::When,
        Role::Atomic => Kind::Atomic,
        Role::Call | Role::Access => return None,
    })
}

impl Graph<'_, '_, '_> {
    /// Where the chosen sites of some forms stand.
    fn spots(&self, chosen: &[Vec<bool>], wanted: impl Fn(Form) -> bool) -> Vec<Spot> {
        let sites =
            self.surveys.iter().zip(chosen).enumerate().flat_map(|(file, (survey, own))| {
                survey.sites.iter().zip(own).filter(|it| *it.1).map(move |it| (file, it.0))
            });
        sites.filter(|it| wanted(it.1.form)).map(|(file, it)| (file, it.context)).collect()
    }

    /// Visits the sites around some spots, the calls that may lead to them, and so on, for as long
    /// as `visit` says to go on.
    fn climb(&self, mut spots: Vec<Spot>, mut visit: impl FnMut(usize, usize) -> bool) {
        let (mut names, mut seen) = (FxHashSet::default(), FxHashSet::default());
        while let Some((file, context)) = spots.pop() {
            let mut reached = Vec::from_iter(context.in_closure.then_some(APPLY));
            if let Some(index) = context.site.filter(|&it| seen.insert((file, it)))
                && visit(file, index)
            {
                let site = &self.surveys[file].sites[index];
                match site.form {
                    Form::Method => reached.push(site.method),
                    _ => spots.push((file, site.context)),
                }
            }
            let reached = reached.into_iter().filter(|name| names.insert(*name));
            for &(file, call) in reached.filter_map(|name| self.callers.get(name)).flatten() {
                if call.site.is_none_or(|index| visit(file, index)) {
                    spots.push((file, call.context));
                }
            }
        }
    }
}
