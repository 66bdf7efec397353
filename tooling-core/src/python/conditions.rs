//! The expressions that choose: comparisons, `not`, `and`, `or`, and comprehensions over known items.

use super::evaluate::{MAX_ITERATIONS, Reader, children};
use super::text::MAX_TEXT_BYTES;
use super::value::Value;
use tree_sitter::Node;

impl<'t> Reader<'t> {
    pub(super) fn condition(&mut self, node: Node<'t>) -> Option<Value> {
        let operands: Vec<_> = children(node).into_iter().map(|operand| self.value(operand)).collect();
        let operator = node.child_by_field_name("operator").or(node.child_by_field_name("operators"));
        match (operator.map_or("not", |operator| operator.kind()), &operands[..]) {
            ("not", [only]) => Some(Value::of_truth(!only.truth()?)),
            (word @ ("and" | "or"), [left, right]) => {
                Some(if left.truth()? == (word == "or") { left } else { right }.clone())
            }
            (word @ ("in" | "not in"), [item, Value::List(items)]) => {
                let equalities: Option<Vec<_>> = items.iter().map(|other| self.compare(item, "==", other)).collect();
                Some(Value::of_truth(equalities?.contains(&true) == (word == "in")))
            }
            (comparison, [left, right]) => self.compare(left, comparison, right).map(Value::of_truth),
            _ => None,
        }
    }

    fn compare(&mut self, left: &Value, operator: &str, right: &Value) -> Option<bool> {
        match (left, right) {
            (Value::Integer(left), Value::Integer(right)) => Some(match operator {
                "==" => left == right,
                "!=" => left != right,
                "<" => left < right,
                "<=" => left <= right,
                ">" => left > right,
                ">=" => left >= right,
                _ => return None,
            }),
            (Value::Text(left), Value::Text(right)) => {
                let (left, right) = (self.files.spelled_out(left)?.string(), self.files.spelled_out(right)?.string());
                match operator {
                    "==" | "!=" => Some((left == right) == (operator == "==")),
                    "in" | "not in" => Some(right.contains(&left) == (operator == "in")),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// The list of a comprehension with one `for`. Where that is not known, its parts are still looked at once.
    pub(super) fn comprehension(&mut self, node: Node<'t>) -> Option<Value> {
        let parts = children(node);
        let [element, head, filters @ ..] = &parts[..] else { return None };
        let target = head.child_by_field_name("left")?;
        let (items, outer) = (self.field(*head, "right"), self.names.clone());
        let list = self.iterated(items).filter(|_| filters.iter().all(|filter| filter.kind() == "if_clause"));
        let list = list.and_then(|items| self.collect(items, target, *element, filters));
        if list.is_none() {
            for clause in &parts[1..] {
                clause.child_by_field_name("left").into_iter().for_each(|target| self.forget(target));
            }
            filters.iter().chain([element]).for_each(|part| _ = self.value(*part));
        }
        self.names = outer;
        list
    }

    /// The items of a short list, or the lines of a text or of an open file.
    fn iterated(&mut self, items: Value) -> Option<Vec<Value>> {
        let items = match items {
            Value::Path(file) => self.lines_of(&file)?,
            other => other,
        };
        let Value::List(items) = items else { return None };
        let is_short = items.len() <= MAX_ITERATIONS || items.iter().all(|item| matches!(item, Value::Text(_)));
        self.steps_left = self.steps_left.checked_sub(items.len()).filter(|_| is_short)?;
        Some(items)
    }

    fn collect(
        &mut self,
        items: Vec<Value>,
        target: Node<'t>,
        element: Node<'t>,
        filters: &[Node<'t>],
    ) -> Option<Value> {
        let (mut list, mut bytes) = (Vec::new(), 0);
        'items: for item in items {
            self.assign(target, item);
            for filter in filters {
                if !self.value(filter.named_child(0)?).truth()? {
                    continue 'items;
                }
            }
            let value = self.value(element).flat();
            if let Value::Text(text) | Value::Template(_, text) = &value {
                bytes += text.0.len();
            }
            list.push(Some(value).filter(|_| bytes <= MAX_TEXT_BYTES)?);
        }
        Some(Value::List(list))
    }
}
