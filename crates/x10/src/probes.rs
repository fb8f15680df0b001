//! The text of each probe. Whatever a probe begins, a `finally` ends, unless a jump would pass
//! through that: the C++ back end turns such a jump into an exception, which is slow, and which a
//! `finish` on the way would catch.
//!
//! The Java back end serialises captured variables in the order of their names, and the C++ one in
//! that of their first use. So a ticket's name sorts first and is used first.

use std::ops::Range;

use crate::Instrumented;
use crate::survey::{Form, Site, Survey, shapes};
use crate::tree::{Kind, Node, Tree};

const PROBE: &str = "weftline.Probe";

struct Edit {
    /// What it replaces, which mostly is nothing.
    bytes: Range<usize>,
    /// Among those at one place: what closes, the innermost first, and then what opens.
    order: isize,
    text: String,
}

struct Editor<'a, 't> {
    tree: &'t Tree<'a>,
    edits: Vec<Edit>,
}

/// The variables of one probe, and the statement that closes its mark.
struct Names {
    ticket: String,
    mark: String,
    close: String,
}

pub fn insert(survey: &Survey, ids: &[Option<usize>]) -> Instrumented {
    let mut editor = Editor { tree: survey.tree, edits: Vec::new() };
    for (site, id) in survey.sites.iter().zip(ids) {
        id.iter().for_each(|&id| editor.probe(site, id));
    }
    editor.edits.sort_by_key(|edit| (edit.bytes.start, edit.order));
    let (source, mut text, mut next) = (survey.tree.source, Vec::new(), 0);
    for edit in editor.edits {
        text.extend_from_slice(&source[next..edit.bytes.start]);
        text.extend_from_slice(edit.text.as_bytes());
        next = edit.bytes.end;
    }
    text.extend_from_slice(&source[next..]);
    Instrumented {
        package: survey.package.clone(),
        text,
        probes: ids.iter().flatten().count(),
        skipped: survey.sites.iter().filter_map(|site| Some((site.line, site.obstacle?))).collect(),
    }
}

impl Editor<'_, '_> {
    fn around(&mut self, bytes: Range<usize>, before: String, after: String) {
        let order = self.edits.len() as isize + 1;
        self.edits.push(Edit { bytes: bytes.start..bytes.start, order, text: before });
        self.edits.push(Edit { bytes: bytes.end..bytes.end, order: -order, text: after });
    }

    fn wrap(&mut self, node: &Node, before: String, after: String) {
        let tokens = &self.tree.tokens[node.tokens.clone()];
        self.around(tokens[0].start..tokens[tokens.len() - 1].end, before, after);
    }

    fn replace(&mut self, token: usize, text: String) {
        let token = self.tree.tokens[token];
        self.edits.push(Edit { bytes: token.start..token.end, order: isize::MAX, text });
    }

    /// Puts statements before a statement, and one after it that runs whatever happens.
    fn guard(&mut self, node: &Node, first: &str, last: &str) {
        self.wrap(node, format!("{{ {first} try {{ "), format!(" {} }}", finally(last)));
    }

    fn probe(&mut self, site: &Site, id: usize) {
        let mark = format!("weftlineMark{id}");
        let close = format!("{PROBE}.close({mark});");
        let names = Names { ticket: format!("$$weftline{id}"), mark, close };
        let (Names { ticket, mark, close }, node) = (&names, site.node);
        let begin = |what: &str| format!("val {mark} = {PROBE}.{what}({id});");
        match site.form {
            Form::Main => self.main(node, &begin("root"), close),
            Form::Method => {}
            Form::Call(true) => self.guard(node, &begin("enter"), close),
            Form::Call(false) => {
                self.wrap(node, format!("{PROBE}.after({PROBE}.enter({id}), "), ")".into());
            }
            Form::Async => {
                let is_uncounted = is_uncounted(self.tree, node);
                let spawn =
                    format!("{{ val {ticket} = weftline.Ticket.spawn({id}, {is_uncounted}); ");
                self.wrap(node, spawn, " }".into());
                self.guard(node.body(), &format!("val {mark} = {ticket}.begin();"), close);
            }
            Form::At | Form::AtAsync | Form::AtEach => self.copier(site, id, &names),
            Form::AtExpression { is_path, .. } => self.at_expression(site, id, is_path, &names),
            Form::Finish if shapes::jumps_out(self.tree, node) => {
                let first = format!("val {ticket} = {PROBE}.beginInnerFinish({id});");
                self.guard(node.body(), &first, &format!("{ticket}();"));
            }
            Form::Finish => {
                self.guard(node, &begin("beginFinish"), close);
                let (body, wait) = (node.body(), format!("{PROBE}.awaitFinish();"));
                // The Java back end copies a `var` that activities use back at the end of the
                // nearest `try`, which must stay that of their `finish`.
                if !site.lends_var {
                    self.guard(body, "", &wait);
                } else if !shapes::may_never_end(self.tree, body) {
                    self.wrap(body, "{ ".into(), format!(" {wait} }}"));
                }
            }
            Form::Atomic | Form::When => {
                let first = begin("block");
                self.wrap(node, format!("{{ {first} try {{ "), format!(" {} }}", catches(close)));
                self.wrap(node.body(), format!("{{ {close} "), " }".into());
            }
            Form::AdvanceAll => self.guard(node, &begin("advanceAll"), close),
            Form::Advance => {
                let receiver = node.body().operand().operand();
                self.wrap(node, "{ ".into(), format!(" {} }}", finally(close)));
                let then =
                    format!("; val {mark} = {PROBE}.advance({id}, {ticket}); try {{ {ticket}");
                self.wrap(receiver, format!("val {ticket} = "), then);
            }
        }
    }

    fn main(&mut self, node: &Node, first: &str, last: &str) {
        let (tree, body) = (self.tree, node.body());
        let is_left = |it: &Node| it.kind == Kind::Finish && shapes::jumps_out(tree, it);
        if let Some(name) = node.child(Kind::Declared).filter(|_| body.holds(&is_left)) {
            let throws = if tree.throws(node) { "throws CheckedThrowable" } else { "" };
            let main = format!(
                "public static def main(weftlineArguments:Rail[String]) {throws} \
                 {{ {first} try {{ weftlineMain(weftlineArguments); {} }} ",
                finally(last)
            );
            self.wrap(node, main, String::new());
            return self.replace(name.tokens.start, "weftlineMain".into());
        }
        let inside = tree.tokens[tree.keyword(body)].end..tree.tokens[body.tokens.end - 1].start;
        let [open, close] = [format!(" {first} try {{"), finally(last)];
        // What closes comes first, so an empty body has its text in one piece.
        match inside.is_empty() {
            true => self.around(inside, open + &close, String::new()),
            false => self.around(inside, open, close),
        }
    }

    fn copier(&mut self, site: &Site, id: usize, names: &Names) {
        let (Names { ticket, mark, close }, node) = (names, site.node);
        let joined = shapes::joined_async(node).filter(|_| site.form == Form::AtAsync);
        let mode = match joined {
            Some(joined) if [node, joined].iter().any(|it| is_uncounted(self.tree, it)) => {
                "UNCOUNTED"
            }
            Some(_) => "SPAWN",
            None if site.form == Form::AtEach => "EACH",
            None => "VISIT",
        };
        let issue = issue(site, id, mode, ticket);
        match site.form {
            Form::At => self.guard(node, &issue, &format!("{ticket}.back();")),
            _ => self.wrap(node, format!("{{ {issue} "), " }".into()),
        }
        let first = format!("val {mark} = {ticket}.begin();");
        self.guard(joined.unwrap_or(node).body(), &first, close);
    }

    /// It goes into a closure that is called at once, and its value into a parcel.
    fn at_expression(&mut self, site: &Site, id: usize, is_path: bool, names: &Names) {
        let (Names { ticket, mark, close: leave }, node, body) =
            (names, site.node, site.node.body());
        let back = format!("{ticket}.back();");
        let (sent, received) = (format!("weftlineSent{id}"), format!("weftlineReceived{id}"));
        let open = format!("=> {{ {} try {{ val {received} = ", issue(site, id, "VISIT", ticket));
        let close = format!("; {back} return {received}.value; {} }})", catches(&back));
        if is_path {
            self.wrap(node, format!("(() {open}"), format!("{close}()"));
        } else {
            let place = format!("weftlinePlace{id}");
            self.wrap(node, String::new(), close);
            self.replace(node.tokens.start, format!("{PROBE}.with"));
            self.replace(body.tokens.start - 1, format!(", ({place}:Place) {open}at ({place})"));
        }
        let open = format!("{{ val {mark} = {ticket}.begin(); try {{ ");
        self.wrap(body, open, format!(" {} }}", catches(leave)));
        let pack = format!("val {sent} = {PROBE}.parcel({ticket}, ");
        let send = format!("); {leave} return {sent};");
        let last = if body.kind == Kind::Block { body.body() } else { body };
        match shapes::values(body)[..] {
            [value] if std::ptr::eq(value, last) => self.wrap(value, pack, send),
            [value] if last.kind == Kind::Return && value.tokens.start == last.tokens.start + 1 => {
                self.replace(last.tokens.start, pack);
                self.replace(value.tokens.end, send);
            }
            _ => self.wrap(body, format!("{pack}(() => "), format!(")(){send}")),
        }
    }
}

/// Ends a `try` with what is done if it throws.
fn catches(failing: &str) -> String {
    let [exception, error] = ["Exception", "Error"].map(|class| {
        format!("catch (weftlineThrown:x10.lang.{class}) {{ {failing} throw weftlineThrown; }}")
    });
    format!("}} {exception} {error}")
}

/// Ends a `try`. The compiler's flow analysis copies every enclosing `finally` for each expression
/// that may throw, which takes exponential time unless those all lead to one `throw`.
fn finally(last: &str) -> String {
    format!("{} finally {{ {last} }}", catches(""))
}

/// Declares a ticket.
fn issue(site: &Site, id: usize, mode: &str, ticket: &str) -> String {
    let variables: Vec<_> = site.captures.iter().map(|name| format!("{name} as Any")).collect();
    let variables =
        if variables.is_empty() { "null".into() } else { format!("[{}]", variables.join(", ")) };
    format!("val {ticket} = new weftline.Ticket({id}, weftline.Ticket.{mode}, {variables});")
}

/// Whether no `finish` awaits it.
fn is_uncounted(tree: &Tree, node: &Node) -> bool {
    ["Uncounted", "Immediate"].iter().any(|name| shapes::is_annotated(tree, node, name))
}
