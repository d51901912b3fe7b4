//! Text from a file, a path or a peer, made safe for a terminal.

/// The text as one line that can neither drive a terminal nor reorder or hide what stands beside it. A space takes the
/// place of each control character, format character (such as U+202E) and line separator.
pub fn printable(text: &str) -> String {
    text.replace(is_unprintable, " ")
}

/// JSON with such characters escaped, so that a program still reads the very text.
pub(super) fn escaped_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        // A raw line break can only be the layout's, since those in strings are escaped already.
        if character != '\n' && is_unprintable(character) {
            escaped.extend(character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

fn is_unprintable(character: char) -> bool {
    if character.is_ascii() {
        return character.is_ascii_control();
    }
    // The standard library shows its table of printable characters only through escaping. It also escapes a combining
    // accent that starts a string, so a letter goes in front.
    String::from_iter(['a', character]).escape_debug().count() > 2
}

#[cfg(test)]
mod tests {
    use super::*;

    const UNSAFE: &str = "\0\t\n\r\u{1b}\u{7f}\u{85}\u{9b}\u{ad}\u{61c}\u{200b}\u{200f}\u{2028}\u{2029}\u{202e}\u{2066}\u{feff}\u{e0041}";

    #[test]
    fn only_what_could_mislead_is_replaced() {
        assert_eq!(printable(UNSAFE), " ".repeat(UNSAFE.chars().count()));
        let names = "it's \"a\\b\" Zoë Zoe\u{308} 十五 हिन्दी שלום 🧩";
        assert_eq!(printable(names), names);
    }

    #[test]
    fn json_keeps_its_value() {
        let value = serde_json::json!({ "name": UNSAFE });
        let text = escaped_json(&serde_json::to_string_pretty(&value).unwrap());
        assert!(text.lines().count() == 3 && text.lines().all(|line| printable(line) == line), "{text:?}");
        assert_eq!(text.parse::<serde_json::Value>().unwrap(), value);
    }
}
