package puppet

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tend/resource"
)

// secretsDir is where the program expects the sensitive values.
const secretsDir = "/etc/tend-secrets"

// draft is one translation under way. A parameter that nothing has read by
// its end refuses the resource, so that what is unknown is never dropped.
type draft struct {
	*node
	model    *model
	read     map[string]bool
	refusals []string
	// assembled is the content of a file that is made of fragments.
	assembled *expr
}

func (d *draft) reject(format string, args ...any) {
	if reason := fmt.Sprintf(format, args...); !slices.Contains(d.refusals, reason) {
		d.refusals = append(d.refusals, reason)
	}
}

// unsupported refuses the resource for the value of a parameter.
func (d *draft) unsupported(parameter string) {
	d.reject("%s => %s has no equivalent", parameter, d.show(parameter))
}

func (d *draft) note(format string, args ...any) {
	d.notes = append(d.notes, fmt.Sprintf(format, args...))
}

// caveat is for a difference that so many resources share that the program states it once.
func (d *draft) caveat(text string) { d.caveats = append(d.caveats, text) }

func (d *draft) declare(kind, name string) { d.id = resource.ID{Kind: kind, Name: name} }

// label declares a resource whose name is free.
func (d *draft) label(kind, name string) { d.id = d.model.freeID(kind, name) }

func (d *draft) set(name string, value expr) { d.fields = append(d.fields, field{name, value}) }

func (d *draft) has(parameter string) bool { return d.Parameters[parameter] != nil }

func (d *draft) hasAny(parameters ...string) bool { return slices.ContainsFunc(parameters, d.has) }

// ignore is for parameters that have no effect here, in Puppet either.
func (d *draft) ignore(parameters ...string) {
	for _, parameter := range parameters {
		d.read[parameter] = true
	}
}

// omit is for parameters whose loss does no harm.
func (d *draft) omit(parameters ...string) {
	for _, parameter := range parameters {
		if d.has(parameter) && !d.read[parameter] {
			d.note("%s => %s is left out", parameter, d.show(parameter))
		}
	}
	d.ignore(parameters...)
}

// allow accepts the values of a parameter that ask for what tend does anyway.
func (d *draft) allow(parameter string, values ...string) {
	if value, ok := scalar(d.Parameters[parameter]); ok && slices.Contains(values, value) {
		d.ignore(parameter)
	}
}

// value gives a parameter that is plain data, and refuses any other.
func (d *draft) value(parameter string) any {
	d.ignore(parameter)
	value := d.Parameters[parameter]
	if d.isSensitive(parameter) {
		d.reject("%s is Sensitive, which is not translated there", parameter)
		return nil
	}
	if rich := richType(value); rich != "" {
		d.reject("%s is a %s value", parameter, rich)
		return nil
	}
	return value
}

// str gives a scalar, or "" if it is unset. Puppet takes an array of one for its item.
func (d *draft) str(parameter string) string {
	values := d.strs(parameter)
	if len(values) > 1 {
		d.reject("%s has several values", parameter)
	}
	if len(values) == 0 {
		return ""
	}
	return values[0]
}

func (d *draft) strs(parameter string) (values []string) {
	for _, item := range flatten(d.value(parameter)) {
		value, ok := scalar(item)
		if !ok {
			d.unsupported(parameter)
		}
		values = append(values, value)
	}
	return values
}

func (d *draft) flag(parameter string) bool {
	switch strings.ToLower(d.str(parameter)) {
	case "true", "yes", "1":
		return true
	case "false", "no", "0", "":
	default:
		d.unsupported(parameter)
	}
	return false
}

func (d *draft) number(parameter string) int {
	n, err := strconv.Atoi(d.str(parameter))
	if err != nil {
		d.unsupported(parameter)
	}
	return n
}

func (d *draft) copyText(parameter, name string) {
	if d.has(parameter) {
		d.set(name, text(d.str(parameter)))
	}
}

func (d *draft) copyTexts(parameter, name string) {
	if d.has(parameter) {
		d.set(name, texts(d.strs(parameter)...))
	}
}

func (d *draft) copyNumber(parameter, name string) {
	if d.has(parameter) {
		d.set(name, integer(d.number(parameter)))
	}
}

func (d *draft) copyFlag(parameter, name string) {
	if d.flag(parameter) {
		d.set(name, boolean(true))
	}
}

// copyAccount copies a user or group that is given by name or by id.
func (d *draft) copyAccount(parameter, name string) {
	if id, err := strconv.Atoi(d.str(parameter)); err == nil {
		d.set(name, integer(id))
	} else {
		d.copyText(parameter, name)
	}
}

// present reads an ensure that is present or absent, and sets the state.
func (d *draft) present() bool {
	switch d.str("ensure") {
	case "absent":
		d.set("state", text("absent"))
		return false
	case "present", "":
	default:
		d.unsupported("ensure")
	}
	return true
}

// content gives text that may be binary or sensitive.
func (d *draft) content(parameter string) expr {
	if d.isSensitive(parameter) {
		return d.secret(parameter)
	}
	if rich, _ := d.Parameters[parameter].(map[string]any); rich["__ptype"] == "Binary" {
		encoded, isText := rich["__pvalue"].(string)
		if decoded, err := base64.StdEncoding.DecodeString(encoded); err == nil && isText {
			d.ignore(parameter)
			return text(string(decoded))
		}
	}
	return text(strings.Join(d.strs(parameter), ""))
}

// secret gives a read of the file in which a person is to put a sensitive value.
func (d *draft) secret(parameter string) expr {
	d.ignore(parameter)
	value := d.Parameters[parameter]
	if rich, _ := value.(map[string]any); rich["__ptype"] == "Sensitive" {
		value = rich["__pvalue"]
	}
	if _, isText := value.(string); !isText || richType(value) != "" {
		if rich := richType(value); rich == "" || rich == "Sensitive" {
			d.reject("%s is Sensitive, and not one string", parameter)
		} else if rich != "Binary" || parameter != "content" {
			d.reject("%s is a %s value", parameter, rich)
		}
	}
	name := unique(slug(d.Type+" "+d.Title, "-")+"."+parameter, "-", func(name string) bool { return d.model.secrets[name] })
	d.model.secrets[name] = true
	d.note("%s is sensitive: put it in %s/%s", parameter, secretsDir, name)
	read := call("secret.file", text(secretsDir+"/"+name))
	if parameter != "content" {
		read = call("str.chomp", read)
	}
	read.standIn = name
	return read
}

// unique numbers a name if it is taken.
func unique(name, separator string, isTaken func(string) bool) string {
	candidate := name
	for n := 2; isTaken(candidate); n++ {
		candidate = name + separator + strconv.Itoa(n)
	}
	return candidate
}
