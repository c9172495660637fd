//! Parses the text of a scenario's values.
//!
//! ```text
//! text       = { character | "$$" | "$" name | "${" expression "}" }
//! expression = "$" name | integer | "'" characters "'" | name "(" [ expression { "," expression } ] ")"
//! ```

/// Deeper calls are surely a mistake, and would in the end overflow the stack.
const DEEPEST: usize = 32;

/// Each variable and call has its offset in the text.
#[derive(Debug, PartialEq)]
pub enum Expression {
    /// Plain or quoted.
    Text(String),
    /// An integer.
    Number(i64),
    /// By its name.
    Variable(usize, String),
    /// A function, with its arguments.
    Call(usize, String, Vec<Expression>),
}

/// Why a text cannot be read.
#[derive(Debug, PartialEq)]
pub struct Mistake {
    /// In bytes.
    pub offset: usize,
    /// What was expected there.
    pub message: String,
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
}

/// The parts that make up `text`.
pub fn parse(text: &str) -> Result<Vec<Expression>, Mistake> {
    let (mut parser, mut parts) = (Parser { text, rest: text }, Vec::new());
    while !parser.rest.is_empty() {
        parts.push(if parser.eat("$$") {
            Expression::Text("$".into())
        } else if parser.eat("${") {
            let inner = parser.expression(0)?;
            parser.expect("}").map(|()| inner)?
        } else if parser.rest.starts_with('$') {
            parser.expression(0)?
        } else {
            Expression::Text(parser.take_while(|c| c != '$').into())
        });
    }
    Ok(parts)
}

impl<'a> Parser<'a> {
    fn offset(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    fn mistake(&self, expected: &str) -> Mistake {
        let found = self.rest.chars().next().map_or("the end".into(), |c| format!("`{c}`"));
        Mistake { offset: self.offset(), message: format!("expected {expected}, found {found}") }
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.find(|c| !belongs(c)).unwrap_or(self.rest.len()));
        taken
    }

    fn expect(&mut self, token: &str) -> Result<(), Mistake> {
        self.take_while(char::is_whitespace);
        if self.eat(token) { Ok(()) } else { Err(self.mistake(&format!("`{token}`"))) }
    }

    fn name(&mut self, expected: &str) -> Result<String, Mistake> {
        if !self.rest.starts_with(|c: char| c.is_ascii_alphabetic()) {
            return Err(self.mistake(expected));
        }
        Ok(self.take_while(|c| c.is_ascii_alphanumeric() || c == '_').into())
    }

    fn expression(&mut self, depth: usize) -> Result<Expression, Mistake> {
        self.take_while(char::is_whitespace);
        let offset = self.offset();
        if depth > DEEPEST {
            Err(Mistake { offset, message: format!("calls nest more than {DEEPEST} deep") })
        } else if self.eat("$") {
            Ok(Expression::Variable(offset, self.name("a variable's name")?))
        } else if self.eat("'") {
            let text = self.take_while(|c| c != '\'');
            self.expect("'").map(|()| Expression::Text(text.into()))
        } else if self.rest.starts_with(|c: char| c == '-' || c.is_ascii_digit()) {
            let digits = self.take_while(|c| c == '-' || c.is_ascii_digit());
            digits
                .parse()
                .map(Expression::Number)
                .map_err(|_| Mistake { offset, message: format!("`{digits}` is no integer") })
        } else {
            Ok(Expression::Call(offset, self.name("a value")?, self.arguments(depth + 1)?))
        }
    }

    fn arguments(&mut self, depth: usize) -> Result<Vec<Expression>, Mistake> {
        self.expect("(")?;
        let mut arguments = Vec::new();
        while self.expect(")").is_err() {
            if !arguments.is_empty() && !self.eat(",") {
                return Err(self.mistake("`,` or `)`"));
            }
            arguments.push(self.expression(depth)?);
        }
        Ok(arguments)
    }
}

#[cfg(test)]
mod tests {
    use super::Expression::{Call, Number, Text, Variable};
    use super::*;

    #[test]
    fn text_variables_and_nested_calls_are_told_apart() {
        let inner = Call(18, "g".into(), Vec::new());
        let call = Call(9, "f".into(), vec![Number(-1), Text("}".into()), inner, Variable(23, "B".into())]);
        let expected = [Variable(0, "A".into()), Text("-é".into()), Text("$".into()), call];
        assert_eq!(parse("$A-é$$${f(-1,'}',g(), $B )}").unwrap(), expected);
    }

    #[test]
    fn a_mistake_has_its_position() {
        let deep = format!("${{{}", "f(".repeat(100_000));
        let cases = [
            ("a$", 2, "expected a variable's name, found the end"),
            ("${}", 2, "expected a value, found `}`"),
            ("${f}", 3, "expected `(`, found `}`"),
            ("${f(1 2)}", 6, "expected `,` or `)`, found `2`"),
            ("${f(1,)}", 6, "expected a value, found `)`"),
            ("${f('é)}", 9, "expected `'`, found the end"),
            ("${f()", 5, "expected `}`, found the end"),
            ("${99999999999999999999}", 2, "`99999999999999999999` is no integer"),
            (&deep, 68, "calls nest more than 32 deep"),
        ];
        for (text, offset, message) in cases {
            assert_eq!(parse(text), Err(Mistake { offset, message: message.into() }));
        }
    }
}
