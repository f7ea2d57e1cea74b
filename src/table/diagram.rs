//! Draws a table as RFCs draw headers.

use core::fmt::{self, Write};

use super::{Field, Layout, Order, display_with};

const LINE_BITS: u32 = 32;
/// A row that fills more lines than this is drawn as one line.
const TALLEST: u32 = 4;

impl<'a> Layout<'a> {
    /// Draws the table 32 bits to a line, most significant bit on the left. A name too long for
    /// its box is cut, and a reserved row is blank.
    pub fn diagram(&self) -> impl fmt::Display + use<'a> {
        let layout = *self;
        display_with(move |f| layout.draw(f))
    }

    fn draw(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total = self.fields().last().map_or(0, end);
        self.draw_ruler(f)?;
        let mut start = 0;
        while start < total {
            let stop = total.min(start.saturating_add(LINE_BITS));
            // A short last line keeps its place under the ruler.
            let indent = if self.msb_first() { 0 } else { 2 * (LINE_BITS - (stop - start)) };
            let indent = indent as usize;
            if start == 0 {
                draw_border(f, indent, stop)?;
            }
            let rows = self.fields().iter().filter(|row| row.offset() < stop && end(row) > start);
            let lines = rows.clone().next().map_or(0, |row| (end(row) - start) / LINE_BITS);
            let (edge, lines) = if lines > TALLEST { ('~', lines) } else { ('|', 1) };
            write!(f, "{:>5} {:indent$}{edge}", start / 8, "")?;
            let mut draw_box = |row: &Field<'_>| {
                let room = 2 * (end(row).min(stop) - row.offset().max(start)) as usize - 1;
                write!(f, "{:^room$.room$}{edge}", row.name().unwrap_or(""))
            };
            if self.msb_first() {
                rows.clone().try_for_each(&mut draw_box)?;
            } else {
                rows.rev().try_for_each(&mut draw_box)?;
            }
            f.write_char('\n')?;
            draw_border(f, indent, stop - start)?;
            start = start.saturating_add(lines * LINE_BITS);
        }
        Ok(())
    }

    fn draw_ruler(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits = (0..LINE_BITS).map(|i| if self.msb_first() { i } else { LINE_BITS - 1 - i });
        f.write_str("      ")?;
        let mut gap = 0;
        for bit in bits.clone() {
            gap += 2;
            if bit % 10 == 0 {
                write!(f, "{:>gap$}", bit / 10)?;
                gap = 0;
            }
        }
        f.write_str("\n byte ")?;
        bits.clone().try_for_each(|bit| write!(f, " {}", bit % 10))?;
        f.write_char('\n')
    }

    fn msb_first(&self) -> bool {
        self.order() == Order::Network
    }
}

fn end(row: &Field<'_>) -> u32 {
    row.offset().saturating_add(row.width())
}

fn draw_border(f: &mut fmt::Formatter<'_>, indent: usize, bits: u32) -> fmt::Result {
    write!(f, "      {:indent$}+", "")?;
    (0..bits).try_for_each(|_| f.write_str("-+"))?;
    f.write_char('\n')
}

#[cfg(test)]
mod tests {
    use crate::table::{Field, Layout, Order};

    #[test]
    fn a_short_last_line_stays_under_its_bits_and_a_tall_row_is_folded() {
        let rows = [Field::new("a", 0, 32), Field::new("big", 32, 512), Field::new("z", 544, 8)];
        let diagram =
            Layout::new("t", 69, Order::LittleEndian, &rows).unwrap().diagram().to_string();
        let lines = Vec::from_iter(diagram.lines());
        let column = |line: usize, digit| lines[line].find(digit).unwrap();
        assert_eq!(lines[0].split_whitespace().collect::<String>(), "3210");
        assert_eq!(
            lines[1].split_whitespace().skip(1).collect::<String>(),
            "10987654321098765432109876543210"
        );
        assert_eq!((column(0, '3'), column(0, '2') - column(0, '3')), (column(1, '0'), 20));
        assert!(lines[5].starts_with("    4 ~") && lines[7].starts_with("   68 "), "{diagram}");
        // The last byte is bits 7 to 0, which are on the right.
        assert_eq!((column(7, '|'), lines[7].len()), (6 + 2 * 24, lines[3].len()));
        assert_eq!((column(8, '+'), lines[8].len()), (6 + 2 * 24, lines[3].len()));
    }

    #[test]
    fn a_diagram_has_one_line_and_one_border_for_each_word() {
        let rows = [Field::new("a", 0, 8), Field::new("b", 8, 152)];
        let lines = |rows: &[Field<'_>]| {
            let layout = Layout::new("t", 20, Order::Network, rows).unwrap();
            layout.diagram().to_string().lines().count()
        };
        // The ruler and the top border come first. A row is folded only above four lines.
        assert_eq!(lines(&rows), 3 + 2 * 5);
        assert_eq!(lines(&[Field::new("a", 0, 160)]), 3 + 2);
    }
}
