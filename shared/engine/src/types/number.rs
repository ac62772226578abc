//! Numbers as people write them. Digits stay digits: nothing here passes through a float.

use trommel_formats::is_space;
use trommel_report::Fault;

use crate::votes::{Ballot, Doubt, Side};

const GROUP_MARKS: [char; 8] = [',', '.', ' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// A number whose decimal mark has been settled.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Number<'a> {
    pub negative: bool,
    /// With its group marks.
    whole: &'a str,
    fraction: &'a str,
    pub exponent: Option<i32>,
    pub percent: bool,
    currency: Option<char>,
    /// Negative by brackets or a trailing minus.
    accounting: bool,
}

impl<'a> Number<'a> {
    /// `malformed` is the fault for text that is no number.
    pub fn parse(value: &'a str, ballot: &mut Ballot, malformed: Fault) -> Result<Self, Fault> {
        let (mut number, body) = Self::undress(value).ok_or(malformed)?;
        let allows_groups = number.exponent.is_none();
        let [point, comma] = [Side::First, Side::Second].map(|side| split(body, side, allows_groups));
        let is_two_way = point.is_some() && comma.is_some() && point != comma;
        let side = match (ballot.declared, point, comma) {
            (Some(declared), ..) => Some(declared),
            (None, None, None) => return Err(malformed),
            (None, Some(_), Some(_)) if !is_two_way => Some(Side::First),
            (None, Some(_), Some(_)) => ballot.resolve(if body.contains('.') { Doubt::POINT } else { Doubt::COMMA }),
            (None, point, _) => {
                let side = if point.is_some() { Side::First } else { Side::Second };
                ballot.vote(side);
                Some(side)
            }
        };
        (number.whole, number.fraction) = if side == Some(Side::Second) { comma } else { point }.ok_or(malformed)?;

        number.currency.into_iter().for_each(|sign| ballot.votes.note_currency(sign));
        ballot.votes.percentages |= number.percent;
        if !ballot.votes.above_one && !number.percent {
            ballot.votes.above_one = is_two_way || number.is_above_one();
        }
        match side {
            None => Err(Fault::UnsettledMark),
            _ if number.currency.is_some() && ballot.reading.mixed_currencies => Err(Fault::MixedCurrencies),
            _ if number.percent && ballot.reading.mixed_percentages => Err(Fault::MixedPercentages),
            _ => Ok(number),
        }
    }

    /// Takes off sign, brackets, currency, percent and exponent, and leaves the digits and their marks.
    fn undress(value: &'a str) -> Option<(Self, &'a str)> {
        let mut number = Self::default();
        let start = value.find(|c: char| c.is_ascii_digit() || c == '.' || c == ',')?;
        let end = value.rfind(|c: char| c.is_ascii_digit() || c == '.' || c == ',')? + 1;
        let (mut signs, mut brackets) = (0, [0, 0]);
        let before = value[..start].chars().map(|c| (c, false));
        for (c, is_after) in before.chain(value[end..].chars().map(|c| (c, true))) {
            match c {
                '+' if !is_after => signs += 1,
                '-' | '−' | '–' => {
                    (number.negative, number.accounting) = (true, is_after);
                    signs += 1;
                }
                '(' if !is_after => {
                    (number.negative, number.accounting) = (true, true);
                    (signs, brackets[0]) = (signs + 1, brackets[0] + 1);
                }
                ')' if is_after => brackets[1] += 1,
                '%' if is_after && !number.percent => number.percent = true,
                _ if is_currency(c) && number.currency.is_none() => number.currency = Some(c),
                _ if is_space(c) => {}
                _ => return None,
            }
        }
        let mut body = &value[start..end];
        if let Some(at) = body.bytes().position(|byte| byte | 0x20 == b'e') {
            number.exponent = Some(body[at + 1..].parse::<i16>().ok()?.into());
            body = &body[..at];
        }
        let is_consistent = signs <= 1 && brackets[0] == brackets[1] && !(number.percent && number.currency.is_some());
        is_consistent.then_some((number, body))
    }

    /// Whether it has anything that an int may not: a currency, a percent sign, an exponent, or an accountant's minus.
    pub fn is_dressed(&self) -> bool {
        self.currency.is_some() || self.percent || self.exponent.is_some() || self.accounting
    }

    /// Every digit as written, whole part first.
    pub fn digits(&self) -> impl Iterator<Item = u8> + Clone {
        self.whole.bytes().filter(u8::is_ascii_digit).chain(self.fraction.bytes())
    }

    /// How many of the digits stand before the point, once the exponent and percent sign have moved it.
    pub fn point(&self) -> i64 {
        let written = self.whole.bytes().filter(u8::is_ascii_digit).count() as i64;
        written + i64::from(self.exponent.unwrap_or(0)) - if self.percent { 2 } else { 0 }
    }

    fn is_above_one(&self) -> bool {
        let mut significant = self.digits().zip(0..).filter(|(digit, _)| *digit != b'0');
        significant.next().is_some_and(|(digit, place)| match self.point() - place {
            1 => digit > b'1' || significant.next().is_some(),
            magnitude => magnitude > 1,
        })
    }

    /// The number times ten to the `scale`, which must leave no fraction.
    pub fn scaled(&self, scale: u8) -> Result<i128, Fault> {
        let mut wanted = self.point() + i64::from(scale);
        let mut value = 0_i128;
        for digit in self.digits().map(|digit| i128::from(digit - b'0')) {
            if wanted > 0 {
                value = value.checked_mul(10).and_then(|value| value.checked_add(digit)).ok_or(Fault::OutOfRange)?;
            } else if digit != 0 {
                return Err(Fault::TooPrecise);
            }
            wanted -= 1;
        }
        if wanted > 0 && value != 0 {
            value = 10_i128
                .checked_pow(wanted as u32)
                .and_then(|power| value.checked_mul(power))
                .ok_or(Fault::OutOfRange)?;
        }
        Ok(if self.negative { -value } else { value })
    }
}

fn is_currency(c: char) -> bool {
    matches!(c, '$' | '¢'..='¥' | '֏' | '฿' | '\u{20a0}'..='\u{20c0}' | '＄' | '￠' | '￡' | '￥' | '￦')
}

/// The whole part and the fraction, if the body is well formed with that decimal mark.
fn split(body: &str, side: Side, allows_groups: bool) -> Option<(&str, &str)> {
    let mark = if side == Side::First { b'.' } else { b',' };
    let (whole, fraction) =
        body.bytes().position(|byte| byte == mark).map_or((body, ""), |at| (&body[..at], &body[at + 1..]));
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let is_grouped = || {
        let (first, mut rest) = whole.split_at(whole.bytes().take_while(u8::is_ascii_digit).count());
        let group_mark = rest.chars().next().filter(|c| GROUP_MARKS.contains(c))?;
        while !rest.is_empty() {
            rest = rest.strip_prefix(group_mark)?.split_at_checked(3).filter(|(group, _)| is_digits(group))?.1;
        }
        ((1..=3).contains(&first.len()) && !first.starts_with('0')).then_some(())
    };
    let is_well_formed = is_digits(fraction)
        && whole.len() + fraction.len() > 0
        && (is_digits(whole) || allows_groups && is_grouped().is_some());
    is_well_formed.then_some((whole, fraction))
}
