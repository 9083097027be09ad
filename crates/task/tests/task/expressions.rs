use fairlap_task::Number::{Bool, Float, Int};
use fairlap_task::{Bindings, Expr, Number};
use proptest::prelude::*;

fn eval(text: &str) -> Result<Number, String> {
    Expr::parse(text)?.eval(&Bindings::from([("n".into(), Int(7)), ("on".into(), Bool(true))]))
}

#[test]
fn expressions_mean_what_they_do_in_python() {
    for (text, expected) in [
        ("-n // 2", Int(-4)),
        ("n % -2", Int(-1)),
        ("-7.5 // 2", Float(-4.0)),
        ("-7.5 % 2", Float(0.5)),
        ("n / 2", Float(3.5)),
        ("-2 ** 2", Int(-4)),
        ("2 ** -1", Float(0.5)),
        ("on + on", Int(2)),
        ("1 < n <= 7", Bool(true)),
        ("n in [1, 7] and not n in (2, 3)", Bool(true)),
        ("0 or n", Int(7)),
        ("0 and 1 // 0", Int(0)),
        ("1 if n > 9 else 1_000", Int(1000)),
        ("max(2, min([n, 5])) + len([1, 2])", Int(7)),
        ("round(2.5) + int(-1.9) + abs(-n)", Int(8)),
        ("float(bool(n))", Float(1.0)),
    ] {
        assert_eq!(eval(text), Ok(expected), "{text}");
    }
}

#[test]
fn what_cannot_be_evaluated_is_explained() {
    for (text, cause) in [
        ("n // 0", "division by zero"),
        ("2 ** 63", "out of range"),
        ("9 ** 9 ** 9", "out of range"),
        ("1e308 * 10", "out of range"),
        ("m + 1", "`m` has no value"),
        ("n +", "is not an expression"),
        ("n.real", "is not allowed"),
        ("open(n)", "cannot be called"),
        (&"1+".repeat(600), "longer than"),
        (&("-".repeat(900) + "1"), "nested"),
    ] {
        assert!(eval(text).unwrap_err().contains(cause), "{text}");
    }
}

#[test]
fn an_expression_is_stored_as_its_text() {
    let expr: Expr = serde_json::from_str("\"max(m, n) * m\"").unwrap();
    assert_eq!(expr.names(), ["m", "n"]);
    assert_eq!(serde_json::to_string(&expr).unwrap(), "\"max(m, n) * m\"");
}

proptest! {
    #![proptest_config(crate::seeded(256))]

    #[test]
    fn quotient_and_remainder_rebuild_the_dividend(a in any::<i32>(), b in -50..50) {
        prop_assume!(b != 0);
        prop_assert_eq!(eval(&format!("({a}) // ({b}) * ({b}) + ({a}) % ({b})")), Ok(Int(a.into())));
        prop_assert_eq!(eval(&format!("0 <= ({a}) % ({b}) / ({b}) < 1")), Ok(Bool(true)));
    }

    #[test]
    fn a_number_parses_back_to_itself(int in any::<i64>(), float in -1e300..1e300_f64) {
        for number in [Int(int), Int(i64::MIN), Float(float), Bool(int > 0)] {
            prop_assert_eq!(eval(&Expr::from(number).to_string()), Ok(number));
        }
    }

    #[test]
    fn no_text_panics(text in r"(n|on|9223372036854775807|1e308|0|2|[-+*/%(),<é\[\]]|\*\*|//|min|abs| if | else ){0,12}") {
        let _ = eval(&text);
    }
}
