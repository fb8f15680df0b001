//! Puts Python's frames in the place of the interpreter's.

use weftline_model::Site;

/// The function that runs Python's code. C calls it once for each group of frames.
const EVALUATOR: &str = "_PyEval_EvalFrameDefault";

/// Both lists and the result have the innermost frame first. Each frame of Python's comes with whether it
/// is the last of its group.
pub fn weave<'a, T>(
    native: Vec<T>,
    python: Vec<(T, bool)>,
    site: impl Fn(&T) -> &'a Site,
) -> Vec<T> {
    if python.is_empty() {
        return native;
    }
    let outermost = native.iter().rposition(|it| site(it).is_interpreter());
    let (mut woven, mut python) = (Vec::new(), python.into_iter());
    for (depth, frame) in native.into_iter().enumerate() {
        if !site(&frame).is_interpreter() {
            woven.push(frame);
        } else if Some(depth) == outermost {
            // The native stack may be cut short, or its symbols stripped.
            woven.extend(python.by_ref().map(|it| it.0));
        } else if site(&frame).function.starts_with(EVALUATOR) {
            for (frame, is_entry) in python.by_ref() {
                woven.push(frame);
                if is_entry {
                    break;
                }
            }
        }
    }
    woven.extend(python.map(|it| it.0));
    woven
}
