package inventory

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"tend/internal/model/versions"
)

const longestCondition = 1024

// Condition is a test of one fact.
type Condition struct {
	Name
	negated bool
	// test is nil if the fact need only exist.
	test func(value string) bool
}

// ParseCondition takes NAME, !NAME, or NAME, an operator and an operand.
func ParseCondition(text string) (c Condition, err error) {
	if len(text) > longestCondition {
		return c, fmt.Errorf("a condition has at most %d bytes", longestCondition)
	}
	if c, err = parse(strings.TrimSpace(text)); err != nil {
		return c, fmt.Errorf("in the condition %q: %w", text, err)
	}
	return c, nil
}

func parse(text string) (c Condition, err error) {
	const signs = "=!~<>"
	if name := strings.TrimPrefix(text, "!"); !strings.ContainsAny(name, signs) {
		c.negated = name != text
		c.Name, err = ParseName(strings.TrimSpace(name))
		return c, err
	}
	at := strings.IndexAny(text, signs)
	if c.Name, err = ParseName(strings.TrimSpace(text[:at])); err != nil {
		return c, err
	}
	for _, operator := range []string{"==", "!=", "!~", "<=", ">=", "=", "~", "<", ">"} {
		if operand, ok := strings.CutPrefix(text[at:], operator); ok {
			c.negated = operator[0] == '!'
			c.test, err = c.tester(operator, strings.TrimSpace(operand))
			return c, err
		}
	}
	return c, fmt.Errorf("expected one of = != ~ !~ < <= > >= after %s", c.Given)
}

func (c Condition) tester(operator, operand string) (func(string) bool, error) {
	switch operator {
	case "=", "==", "!=":
		operand = "^(?s:" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(operand)) + ")$"
		fallthrough
	case "~", "!~":
		pattern, err := regexp.Compile(operand)
		if err != nil {
			return nil, err
		}
		return pattern.MatchString, nil
	}
	holds := func(order int) bool {
		return order == 0 && len(operator) == 2 || order < 0 && operator[0] == '<' || order > 0 && operator[0] == '>'
	}
	bound, isNumber := number(operand)
	switch {
	case operand == "" || !isNumber && (operand[0] < '0' || operand[0] > '9'):
		return nil, fmt.Errorf("expected a number or a version after %s", operator)
	case !isNumber && slices.Contains([]string{"memory", "cpus", "uid", "os.major"}, c.Text):
		return nil, fmt.Errorf("expected a number, such as 4, 8e9 or 8GiB, after %s", operator)
	// As a version, 3.10 is above 3.9.
	case !isNumber || strings.HasSuffix(c.Text, "version") || strings.HasSuffix(c.Text, "release"):
		return func(value string) bool { return value != "" && holds(versions.Compare(value, operand)) }, nil
	}
	return func(value string) bool {
		n, ok := number(value)
		return ok && holds(cmp.Compare(n, bound))
	}, nil
}

// number takes a size too.
func number(text string) (n float64, ok bool) {
	scale := 1.0
	for i, prefix := range []string{"K", "M", "G", "T"} {
		if digits, ok := strings.CutSuffix(text, prefix+"iB"); ok {
			text, scale = digits, math.Pow(1024, float64(i+1))
		} else if digits, ok := strings.CutSuffix(text, prefix+"B"); ok {
			text, scale = digits, math.Pow(1000, float64(i+1))
		}
	}
	n, err := strconv.ParseFloat(text, 64)
	return n * scale, err == nil && !math.IsNaN(n)
}

// Holds reports whether any of the fact's values passes, or for a negation, none.
func (c Condition) Holds(facts Facts) bool {
	if c.test == nil {
		return len(facts.Only([]string{c.Text})) > 0 != c.negated
	}
	return slices.ContainsFunc(facts[c.Text], c.test) != c.negated
}
