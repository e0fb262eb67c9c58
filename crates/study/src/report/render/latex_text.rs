//! Any text, written so that pdflatex takes it with no package.

/// Letters and signs that LaTeX has in its maths fonts, each followed by its command's name.
const MATHS: &str = "αalpha βbeta γgamma δdelta εvarepsilon ϵepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu µmu \
    νnu ξxi πpi ρrho σsigma ςvarsigma τtau υupsilon φvarphi ϕphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi \
    ΣSigma ΥUpsilon ΦPhi ΨPsi ΩOmega ±pm ×times ÷div ·cdot ≤leq ≥geq ≠neq ≈approx ∞infty →rightarrow ←leftarrow √surd \
    ‖Vert ℓell ∇nabla ∂partial ∈in †dagger";
/// Accented letters and punctuation that pdflatex reads as they are, in its default font encoding.
const NATIVE: &str = "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿĆćČčĚěĞğİıŁłŃńŇňŐőŒœŘřŚśŞşŠšŮůŰűŹźŻżŽž\
    –—‘’“”…¡¿";
const SUPERSCRIPTS: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻";
const SUBSCRIPTS: &str = "₀₁₂₃₄₅₆₇₈₉₊₋";

/// A character that LaTeX's own fonts lack is written as its code, such as `[U+4E2D]`.
pub fn escape(text: &str) -> String {
    text.chars().map(escape_character).collect::<String>().replace("--", "-{}-")
}

fn escape_character(character: char) -> String {
    match character {
        '&' | '%' | '#' | '_' | '{' | '}' | '$' => format!("\\{character}"),
        '\\' => "\\textbackslash{}".to_owned(),
        '~' => "\\textasciitilde{}".to_owned(),
        '^' => "\\textasciicircum{}".to_owned(),
        '<' => "\\textless{}".to_owned(),
        '>' => "\\textgreater{}".to_owned(),
        '|' => "\\textbar{}".to_owned(),
        ' '..='~' => character.to_string(),
        _ if NATIVE.contains(character) => character.to_string(),
        _ if character.is_whitespace() => " ".to_owned(),
        _ => match in_maths(character) {
            Some(maths) => format!("\\ensuremath{{{maths}}}"),
            None => format!("[U+{:04X}]", u32::from(character)),
        },
    }
}

fn in_maths(character: char) -> Option<String> {
    let script = |all: &str, mark: char| {
        let (_, plain) = all.chars().zip("0123456789+-".chars()).find(|(script, _)| *script == character)?;
        Some(format!("{{}}{mark}{plain}"))
    };
    let command = MATHS.split(' ').find_map(|entry| entry.strip_prefix(character)).map(|name| format!("\\{name}"));
    let minus = (character == '−').then(|| "-".to_owned());
    command.or(minus).or_else(|| script(SUPERSCRIPTS, '^')).or_else(|| script(SUBSCRIPTS, '_'))
}

#[cfg(test)]
mod tests {
    use super::escape;

    #[test]
    fn text_stays_text() {
        assert_eq!(escape(r"\input{a_b} 5% & --x"), r"\textbackslash{}input\{a\_b\} 5\% \& -{}-x");
        assert_eq!(escape("β=é²中"), r"\ensuremath{\beta}=é\ensuremath{{}^2}[U+4E2D]");
    }
}
