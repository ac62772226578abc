//! Each kind of problem in plain words.

use crate::{Code, Fault, Reason};

impl Code {
    pub(super) fn title(self) -> &'static str {
        self.wording().0
    }

    /// What to do, beyond what the problem's own message says.
    pub(super) fn fix(self) -> &'static str {
        self.wording().1
    }

    fn wording(self) -> (&'static str, &'static str) {
        use Code::*;
        match self {
            Assumed => ("A reading was assumed", "Nothing, if that is what the sender meant."),
            RescuedQuotes => ("Stray quotes", "Nothing was lost. A quote inside a quoted cell should be doubled."),
            InvalidCells => ("Invalid cells", "Correct the values, or allow for them in the rules."),
            RejectedRecords => ("Rejected records", "Correct those lines, or allow for them in the rules."),
            CutCells => ("Cells were cut", "Give each column a heading, and quote cells that hold the delimiter."),
            BeyondHeader => ("Cells beyond the header", "Give each column a heading, and check that none has moved."),
            PossibleRename => ("A column may be renamed", "Restore the heading, or add the new one to the rules."),
            RepeatedHeading => ("A heading stands twice", "Give each column a heading of its own."),
            SuspectQuote => ("A quote may have swallowed rows", "Look for a quote that is not closed on that line."),
            ColumnLost => {
                ("Too much of a column is invalid", "Check that the columns have not moved, and correct the values.")
            }
            TooManyRejected => {
                ("Too many records were rejected", "Correct those lines, or allow for them in the rules.")
            }
            Ambiguous => ("Values can be read two ways", "Write them all one way, or say in the rules which is meant."),
            BadEncoding => ("The encoding is wrong", "Save the file as UTF-8, or name its `encoding` in the rules."),
            ReorderedHeader => ("The columns change order", "Send each part that has its own header as its own file."),
            NoMatch => ("The columns are not those expected", "Use the agreed headings, or add these to the rules."),
            SeveralMatches => ("It fits more than one rule set", "The rules must change, not the file."),
            DuplicateColumn => ("Two columns mean the same", "Remove or rename one, or choose one in the rules."),
            Empty => ("It is empty", "Send it again, with at least its header. If it is not needed, `ignore` it."),
            Unreadable => {
                ("It cannot be read", "Send it again in a format that loads. If it is not data, `ignore` it.")
            }
            Corrupt => ("It is cut off or corrupt", "Send it again, whole."),
            Encrypted => ("It has a password", "Send it again without one."),
            Trailer => ("Its trailer is wrong", "Check that the file arrived whole, and send it again if not."),
            TooFewRows => ("It has too few rows", "Check that the export is complete, or lower `min_rows`."),
            HeldTogether => ("Another part of the file was held", "Mend that part, and both will load."),
            Missing => ("An expected file did not come", "Ask for it, or check that its rule set's `match` finds it."),
            OverLimit => ("It is over a limit", "Check that the file is sound before you raise the limit."),
            Duplicate => ("It was sent before", "Nothing, unless another file was meant. If so, send that."),
            Strict => ("A strict load allows no warning", "Mend its other problems."),
        }
    }
}

impl Reason {
    /// What the sender can do. The [`advice`](Self::advice) says what the rules can.
    pub(super) fn fix(self) -> &'static str {
        match self {
            Self::TooFewCells => "Give each row a cell for each heading, and quote cells that hold a line break.",
            Self::TooManyCells => "Quote cells that hold the delimiter, and give each column a heading.",
            Self::BrokenQuote => "Double each quote that stands inside a quoted cell.",
            Self::UnclosedQuote | Self::RecordTooLong => "Close the quote, or double it if it is part of the text.",
            Self::BadEncoding => "Save the file as UTF-8.",
            Self::AboveHeader => "Start the file with its header.",
            Self::UnitsRow => "Leave out the row of units, or move them into the headings.",
            Self::TotalsRow => "Leave totals out of the file.",
            Self::Footnote => "Leave notes out of the file.",
            Self::ReorderedHeader => "Send each part that has its own header as its own file.",
            Self::BadJson => "Write one whole JSON object on each line.",
            Self::DuplicateKey => "Give each key once in a record.",
            Self::Unselected => "Send only the agreed kinds of line.",
            Self::NoParent => "Put each such record after a sound parent record.",
            Self::InvalidCell => "Correct the invalid cell, and the record will load.",
            Self::NullNotAllowed => "Give every row a valid value in the columns that need one.",
        }
    }
}

/// What the sender can do about the invalid cell that a message ends with.
pub(super) fn fix_for_cell(message: &str) -> Option<&'static str> {
    use Fault::*;
    const FIXES: &[(&[Fault], &str)] = &[
        (&[NotInt], "Write whole numbers in digits, and leave the cell empty where there is none."),
        (&[NotFloat, NotDecimal], "Write numbers as 1234.56, and leave the cell empty where there is none."),
        (&[NotBool], "Write true or false, and leave the cell empty where it is not known."),
        (&[NotInValues], "Use only the agreed values."),
        (&[NotDate, UnsettledOrder, UnsettledCentury], "Write dates as 2025-10-31, and leave the cell empty for none."),
        (&[NotDatetime], "Write times as 2025-10-31 09:30:00."),
        (&[NotTimestamp, NoTimezone, DaylightSaving], "Write times with their offset, as 2025-10-31T09:30:00+01:00."),
        (&[TooPrecise], "Round the values to the agreed number of digits."),
        (&[ErrorCell], "Mend the formula, and save the workbook from a program that calculates it."),
        (&[UnsettledMark], "Write numbers as 1234.56, with no mark between groups of digits."),
        (&[MixedCurrencies], "Put the currency in a column of its own."),
        (&[MixedPercentages], "Write all of the column as percentages, or none of it."),
    ];
    FIXES.iter().find(|(faults, _)| faults.iter().any(|fault| message.ends_with(fault.advice()))).map(|(_, fix)| *fix)
}
