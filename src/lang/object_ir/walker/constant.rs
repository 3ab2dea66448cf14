//! Evaluates the library calls whose constant arguments may bound a loop.

use super::Invocation;
use crate::interpreter::{Interpreter, Value};
use crate::lang::object_ir::Intrinsic;
use crate::source::Name;

/// A constant date or duration as a number of days, so that a loop between two dates has a bound.
pub fn count_days(
    core: &mut Interpreter,
    intrinsic: Intrinsic,
    invocation: &Invocation,
) -> Option<Value> {
    let names: &[_] =
        if intrinsic == Intrinsic::Date { &["year", "month", "day"] } else { &["days"] };
    let values = invocation.order_values(&Vec::from_iter(names.iter().map(Name::new)));
    let to_int = |value| match core.load(value) {
        Value::Scalar(term) => i32::try_from(core.trace.as_int(term)?).ok().map(i64::from),
        _ => None,
    };
    let days = match (intrinsic, &values.iter().map(to_int).collect::<Option<Vec<_>>>()?[..]) {
        (Intrinsic::Days, &[days]) => days,
        (Intrinsic::Date, &[year, month, day]) => {
            // In a year that starts in March, the leap day is the last one.
            let (year, month) = (year - i64::from(month < 3), (month + 9) % 12);
            365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day
        }
        _ => return None,
    };
    Some(Value::Scalar(core.trace.create_int(days)))
}

/// The number of parts of a constant `text`, if `separator` is one constant character.
pub fn count_fields(core: &Interpreter, text: &Value, separator: &Value) -> Option<i64> {
    let (&Value::Scalar(text), &Value::Scalar(separator)) = (text, separator) else { return None };
    let separator: char = core.trace.as_text(separator)?.parse().ok()?;
    Some(core.trace.as_text(text)?.split(separator).count() as i64)
}
