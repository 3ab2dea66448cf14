//! Parses numbers and sizes with the syntax of Hadoop, YARN, Spark and the JVM.

pub const MIB: i64 = 1 << 20;

/// Parses `text` as `Configuration.getLong` does.
pub fn parse_long(text: &str) -> Option<i64> {
    let text = text.trim();
    let (sign, digits) = text.strip_prefix('-').map_or(("", text), |digits| ("-", digits));
    match digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
        Some(hex) => i64::from_str_radix(&format!("{sign}{hex}"), 16).ok(),
        None => text.parse().ok(),
    }
}

/// Parses `text` as `Configuration.getInt` does.
pub fn parse_int(text: &str) -> Option<i64> {
    parse_long(text).filter(|&number| i32::try_from(number).is_ok())
}

/// Parses a finite number as Java's `parseFloat` does.
pub fn parse_float(text: &str) -> Option<f64> {
    let text = text.trim();
    let digits = text.strip_suffix(['f', 'F', 'd', 'D']).unwrap_or(text);
    digits.parse().ok().filter(|number: &f64| number.is_finite())
}

fn split_unit(text: &str) -> Option<(i64, &str)> {
    let unit = text.trim_start_matches(|next: char| next.is_ascii_digit());
    Some((text[..text.len() - unit.len()].parse().ok()?, unit))
}

/// Returns the exponent of a unit prefix: 1 for `k`, 2 for `m`, and so on.
fn parse_unit_exponent(prefix: &str) -> Option<u32> {
    let index = ["k", "m", "g", "t", "p"].iter().position(|it| prefix.eq_ignore_ascii_case(it))?;
    Some(index as u32 + 1)
}

/// Parses the argument of `-Xmx` into bytes.
pub fn parse_jvm_size(text: &str) -> Option<i64> {
    let (number, unit) = match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(hex) => {
            let unit = hex.trim_start_matches(|next: char| next.is_ascii_hexdigit());
            (i64::from_str_radix(&hex[..hex.len() - unit.len()], 16).ok()?, unit)
        }
        None => split_unit(text)?,
    };
    let exponent = if unit.is_empty() {
        0
    } else {
        parse_unit_exponent(unit).filter(|&exponent| exponent < 5)?
    };
    number.checked_mul(1024_i64.pow(exponent))
}

/// Parses a Spark size into bytes. A number without a unit is multiplied by `default_unit_bytes`.
pub fn parse_spark_size(text: &str, default_unit_bytes: i64) -> Option<i64> {
    let text = text.trim().to_ascii_lowercase();
    let (number, unit) = split_unit(&text)?;
    number.checked_mul(match unit {
        "" => default_unit_bytes,
        "b" => 1,
        _ => {
            let unit = unit.strip_suffix('b').unwrap_or(unit);
            1024_i64.pow(parse_unit_exponent(unit.strip_suffix('i').unwrap_or(unit))?)
        }
    })
}

/// Parses a YARN resource value into MiB. `Gi` is a binary unit and `G` is a decimal unit.
pub fn parse_yarn_resource(text: &str) -> Option<i64> {
    let (number, unit) = split_unit(text.trim())?;
    let bytes = match unit.trim_start() {
        "" => MIB,
        unit @ ("Ki" | "Mi" | "Gi" | "Ti" | "Pi") => 1024_i64.pow(parse_unit_exponent(&unit[..1])?),
        unit @ ("k" | "M" | "G" | "T" | "P") => 1000_i64.pow(parse_unit_exponent(unit)?),
        _ => return None,
    };
    Some(number.checked_mul(bytes)? / MIB)
}

/// Returns the MiB that the invalid size `text` probably means, such as 1536 for `1.5g`, or 1024 if
/// it has no plausible meaning.
pub fn suggest_mb(text: &str) -> i64 {
    let text = text.trim_matches(['"', '\'', ' ', '\n', '\t']).replace([',', '_'], "");
    let unit = text.trim_start_matches(|next: char| next.is_ascii_digit() || next == '.');
    let number: f64 = text[..text.len() - unit.len()].parse().unwrap_or_default();
    let exponent = unit.trim_start().get(..1).and_then(parse_unit_exponent).unwrap_or(2);
    let mb = (number * 1024_f64.powi(exponent as i32 - 2)) as i64;
    if (64..1 << 24).contains(&mb) { mb } else { 1024 }
}

/// Formats `number` with at most four decimals and no trailing zeros.
pub fn format_decimal(number: f64) -> String {
    format!("{number:.4}").trim_end_matches('0').trim_end_matches('.').into()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn parsers_agree_on_a_size(gib in 1..4096_i64) {
            let mb = gib * 1024;
            prop_assert_eq!(parse_int(&format!(" {mb:#x}\n")), Some(mb));
            prop_assert_eq!(parse_yarn_resource(&format!("{gib}Gi")), Some(mb));
            prop_assert_eq!(parse_jvm_size(&format!("{gib}G")), Some(mb * MIB));
            prop_assert_eq!(parse_spark_size(&format!("{gib}gb"), 1), Some(mb * MIB));
            prop_assert_eq!(parse_spark_size(&mb.to_string(), MIB), Some(mb * MIB));
            prop_assert_eq!(suggest_mb(&format!("{gib}.5 GB")), mb + 512);
        }

        #[test]
        fn spark_accepts_jvm_sizes(text in "[0-9]{0,20}[kmgtpKMGibé. ]{0,2}") {
            let spark = parse_spark_size(&text, 1);
            prop_assert!(parse_jvm_size(&text).is_none_or(|bytes| spark == Some(bytes)));
        }
    }
}
