use foldhash::HashMap;
use trommel_formats::{Cell, Text};
use trommel_report::Fault;

use super::{
    ValueType,
    shape::{pack, packed},
};
use crate::votes::Ballot;

pub(crate) struct Enum {
    /// Each value under its own spelling and, unless two differ only by case, in lower case.
    spellings: HashMap<String, Option<String>>,
    /// Short values by hash. One that lost its slot to another takes the slow path.
    slots: Vec<u128>,
    multiplier: u64,
}

impl Enum {
    pub fn new(values: &[String]) -> Self {
        let mut spellings: HashMap<String, Option<String>> = HashMap::default();
        for value in values {
            let folded = spellings.entry(value.to_lowercase()).or_insert_with(|| Some(value.clone()));
            folded.take_if(|other| other != value);
        }
        spellings.extend(values.iter().map(|value| (value.clone(), Some(value.clone()))));

        let is_plain = |value: &&String| value.len() <= 16 && !value.contains(['"', '\0']) && value.trim() == *value;
        let short: Vec<u128> = values.iter().filter(is_plain).map(|value| pack(value.as_bytes())).collect();
        let table = |attempt: u64| {
            let multiplier = 0x9E37_79B9_7F4A_7C15_u64.wrapping_mul(2 * attempt + 1);
            let mut slots = vec![0; (8 * short.len()).next_power_of_two()];
            let size = slots.len();
            short.iter().for_each(|&word| slots[slot(word, multiplier, size)] = word);
            (slots, multiplier)
        };
        let filled = |(slots, _): &(Vec<u128>, u64)| slots.iter().filter(|word| **word != 0).count();
        let (slots, multiplier) = (0..8).map(table).max_by_key(filled).unwrap_or_default();
        Self { spellings, slots, multiplier }
    }

    pub fn has_exactly(&self, value: &str) -> bool {
        self.spellings.get(value).is_some_and(|found| found.as_deref() == Some(value))
    }
}

#[inline(always)]
fn slot(word: u128, multiplier: u64, size: usize) -> usize {
    let product = u128::from(word as u64 ^ ((word >> 64) as u64).rotate_left(5)) * u128::from(multiplier);
    ((product >> 64) as u64 ^ product as u64 >> 32) as usize & (size - 1)
}

impl ValueType for Enum {
    fn parse(&self, value: &str, _: &mut Ballot, out: &mut String) -> Result<(), Fault> {
        let has_case = value.bytes().any(|byte| byte.is_ascii_uppercase() || !byte.is_ascii());
        let found = self.spellings.get(value).or_else(|| self.spellings.get(&has_case.then(|| value.to_lowercase())?));
        out.push_str(found.and_then(Option::as_deref).ok_or(Fault::NotInValues)?);
        Ok(())
    }

    #[inline(always)]
    fn quick(&self, text: &mut Text, cell: Cell, _: &mut Ballot) -> Option<Cell> {
        let word = packed(text, cell)?;
        (self.slots[slot(word, self.multiplier, self.slots.len())] == word).then_some(cell)
    }
}
