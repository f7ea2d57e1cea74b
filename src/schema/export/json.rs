//! A table as one line of JSON.

use crate::schema::model::Table;
use crate::table::Layout;

/// A table as one line of JSON, without a line end. [`Schema::load`](crate::schema::Schema::load) reads it.
///
/// ```
/// let line = ibpack::schema::json(ibpack::header::Ieth::LAYOUT);
/// assert!(line.starts_with(r#"{"name":"ieth","size":4,"order":"network","#));
/// assert!(line.contains(r#"{"name":"r_key","offset":0,"width":32,"doc":"The key to invalidate."}"#));
/// ```
pub fn json(layout: &Layout<'_>) -> String {
    serde_json::to_string(&Table::from(layout))
        .expect("a table has only strings, integers and lists")
}
