//! Sizes in flags: `4096`, `64MiB`, `1.5GB`.

pub fn parse_size(text: &str) -> Result<u64, String> {
    let (number, unit) = text.split_at(text.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(text.len()));
    let unit: u64 = match unit.to_ascii_lowercase().as_str() {
        "" | "b" => 1,
        "k" | "kib" => 1 << 10,
        "m" | "mib" => 1 << 20,
        "g" | "gib" => 1 << 30,
        "kb" => 1_000,
        "mb" => 1_000_000,
        "gb" => 1_000_000_000,
        _ => return Err(format!("{unit:?} is not a unit; use KiB, MiB, GiB, kB, MB or GB")),
    };
    let bytes = number.trim().parse::<f64>().map_err(|_| "expected a size such as 64MiB")? * unit as f64;
    if (16.0..1e18).contains(&bytes) { Ok(bytes as u64) } else { Err("the least size is 16 bytes".into()) }
}
