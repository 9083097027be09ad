//! From Python's syntax to the few forms that we evaluate.

use ruff_python_ast::{self as ast, BoolOp, CmpOp, Operator, UnaryOp};
use ruff_text_size::Ranged;

use crate::Number;

const MOST_BYTES: usize = 1000;
const MOST_DEPTH: usize = 64;
const FUNCTIONS: [&str; 9] = ["isqrt", "min", "max", "int", "abs", "round", "len", "bool", "float"];

pub(super) enum Node {
    Number(Number),
    Name(String),
    List(Vec<Node>),
    Unary(UnaryOp, Box<Node>),
    Binary(Operator, Box<[Node; 2]>),
    Logic(BoolOp, Vec<Node>),
    /// One operand more than operators.
    Compare(Vec<CmpOp>, Vec<Node>),
    /// The condition, then both branches.
    Conditional(Box<[Node; 3]>),
    Call(&'static str, Vec<Node>),
}

impl Node {
    pub(super) fn collect_names<'a>(&'a self, names: &mut Vec<&'a str>) {
        let children: &[Node] = match self {
            Self::Name(name) if !names.contains(&name.as_str()) => return names.push(name),
            Self::Name(_) | Self::Number(_) => &[],
            Self::Unary(_, operand) => std::slice::from_ref(operand),
            Self::Binary(_, operands) => operands.as_slice(),
            Self::Conditional(parts) => parts.as_slice(),
            Self::List(it) | Self::Logic(_, it) | Self::Compare(_, it) | Self::Call(_, it) => it,
        };
        children.iter().for_each(|child| child.collect_names(names));
    }
}

pub(super) fn parse(text: &str) -> Result<Node, String> {
    convert(&syntax(text)?, text, 0)
}

pub(super) fn tuple_items(text: &str) -> Result<Vec<&str>, String> {
    Ok(match syntax(text)? {
        ast::Expr::Tuple(tuple) => tuple.elts.iter().map(|item| &text[item.range()]).collect(),
        single => vec![&text[single.range()]],
    })
}

fn syntax(text: &str) -> Result<ast::Expr, String> {
    if text.len() > MOST_BYTES {
        return Err(format!("the expression is longer than {MOST_BYTES} characters"));
    }
    match ruff_python_parser::parse_expression(text) {
        Ok(parsed) => Ok(parsed.into_expr()),
        Err(error) => Err(format!("`{text}` is not an expression: {}", error.error)),
    }
}

fn convert(expr: &ast::Expr, text: &str, depth: usize) -> Result<Node, String> {
    use Operator::{Add, Div, FloorDiv, LShift, Mod, Mult, Pow, Sub};
    use ast::Expr as E;
    if depth > MOST_DEPTH {
        return Err(format!("the expression is nested more than {MOST_DEPTH} deep"));
    }
    let one = |child: &E| convert(child, text, depth + 1);
    let all = |children: &[E]| children.iter().map(one).collect::<Result<Vec<_>, _>>();
    let refusal = || format!("`{}` is not allowed in an expression", &text[expr.range()]);
    Ok(match expr {
        E::NumberLiteral(literal) => Node::Number(match &literal.value {
            ast::Number::Int(int) => {
                Number::Int(int.as_i64().ok_or(format!("{int} is too large"))?)
            }
            ast::Number::Float(float) if float.is_finite() => Number::Float(*float),
            _ => return Err(refusal()),
        }),
        E::BooleanLiteral(literal) => Node::Number(Number::Bool(literal.value)),
        E::Name(name) => Node::Name(name.id.to_string()),
        E::List(list) => Node::List(all(&list.elts)?),
        E::Tuple(tuple) => Node::List(all(&tuple.elts)?),
        // The one integer whose magnitude is not itself an `i64`.
        E::UnaryOp(_) if text[expr.range()].parse() == Ok(i64::MIN) => {
            Node::Number(Number::Int(i64::MIN))
        }
        E::UnaryOp(it) if it.op != UnaryOp::Invert => {
            Node::Unary(it.op, Box::new(one(&it.operand)?))
        }
        E::BinOp(it) if matches!(it.op, Add | Sub | Mult | Div | FloorDiv | Mod | Pow | LShift) => {
            Node::Binary(it.op, Box::new([one(&it.left)?, one(&it.right)?]))
        }
        E::BoolOp(it) => Node::Logic(it.op, all(&it.values)?),
        E::Compare(it) if !it.ops.iter().any(|op| matches!(op, CmpOp::Is | CmpOp::IsNot)) => {
            let mut operands = all(&it.comparators)?;
            operands.insert(0, one(&it.left)?);
            Node::Compare(it.ops.to_vec(), operands)
        }
        E::If(it) => {
            Node::Conditional(Box::new([one(&it.test)?, one(&it.body)?, one(&it.orelse)?]))
        }
        E::Call(call) if call.arguments.keywords.is_empty() => {
            let called = &text[call.func.range()];
            let Some(function) = FUNCTIONS.into_iter().find(|name| *name == called) else {
                let known = FUNCTIONS.join(", ");
                return Err(format!("`{called}` cannot be called; only {known} can"));
            };
            Node::Call(function, all(&call.arguments.args)?)
        }
        _ => return Err(refusal()),
    })
}
