package signin

import (
	"encoding/json"
	"strings"
)

// claims are what a provider says of someone.
type claims map[string]json.RawMessage

// find gives a claim, or nil. Dots lead into objects, unless a claim has the whole name, as those named by URLs do.
func (c claims) find(name string) json.RawMessage {
	if value, ok := c[name]; ok {
		return value
	}
	var inner claims
	if outer, rest, nested := strings.Cut(name, "."); nested && json.Unmarshal(c[outer], &inner) == nil {
		return inner.find(rest)
	}
	return nil
}

func (c claims) text(name string) (text string) {
	if json.Unmarshal(c.find(name), &text) != nil {
		return ""
	}
	return text
}

// texts also takes a single one, which is how some providers write a list of one.
func (c claims) texts(name string) (texts []string) {
	if text := c.text(name); text != "" {
		return []string{text}
	}
	if json.Unmarshal(c.find(name), &texts) != nil {
		return nil
	}
	return texts
}

// name gives the chosen claim, or with none chosen the user name, or else an address that has been verified.
func (c claims) name(chosen string) string {
	if chosen != "" {
		return c.text(chosen)
	}
	if name := c.text("preferred_username"); name != "" || strings.Trim(string(c["email_verified"]), `"`) != "true" {
		return name
	}
	return c.text("email")
}
