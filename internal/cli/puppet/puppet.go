// Package puppet turns a compiled Puppet catalog into a tend program.
//
// Each resource is translated alone. Then tend's own checker is asked which
// translations it accepts and what order it infers, and only the edges that
// are still needed are written.
package puppet

import (
	"context"
	"fmt"
	"slices"

	"tend/internal/lang"
	"tend/internal/model/schema"
)

// Options says how to import.
type Options struct {
	Kinds *schema.Set
	// Modules is the folder of Puppet's modules, as the program is to name it.
	Modules string
	// Unordered leaves out the order in which Puppet runs unrelated resources.
	Unordered bool
}

// Result is a program, and what it lacks.
type Result struct {
	Source string `json:"source"`
	// Translated and Untranslated count resources other than containers.
	Translated   int    `json:"translated"`
	Untranslated int    `json:"untranslated"`
	Notes        []Note `json:"notes"`
}

// Note is something that was not translated, or that needs a person's attention.
type Note struct {
	// Resource is Puppet's reference, such as File[/etc/motd].
	Resource string `json:"resource"`
	// Place is the manifest's file and line, if the catalog has them.
	Place string `json:"place,omitempty"`
	// Untranslated is set when the whole resource is left out.
	Untranslated bool   `json:"untranslated"`
	Message      string `json:"message"`
}

// Import translates a catalog in JSON.
func Import(ctx context.Context, input []byte, options Options) (*Result, error) {
	doc, err := decode(input)
	if err != nil {
		return nil, err
	}
	m, err := newModel(doc)
	if err != nil {
		return nil, err
	}
	m.modules = options.Modules
	m.translate()
	m.repeatRefreshed()
	m.autorequire()
	inferred, err := m.consult(ctx, options.Kinds)
	if err != nil {
		return nil, err
	}
	m.refuseStrandedFragments()
	sequence, err := m.arrange(inferred, options.Unordered)
	if err != nil {
		return nil, err
	}
	source, faults := lang.Format("the imported program", []byte(m.write(sequence, options.Kinds)))
	if len(faults) > 0 {
		return nil, fmt.Errorf("the catalog makes no valid program: %s", faults[0].Message)
	}
	return m.result(string(source)), nil
}

func (m *model) result(source string) *Result {
	result := &Result{Source: source, Notes: []Note{}}
	for _, n := range m.nodes {
		note := Note{Resource: printable(n.String()), Place: n.place()}
		switch {
		case n.role == container, n.repeats != nil && n.role == n.repeats.role:
			continue
		case n.role == untranslated:
			result.Untranslated++
			note.Untranslated = true
		default:
			result.Translated++
		}
		for _, message := range slices.Concat(n.notes, n.caveats) {
			note.Message = printable(message)
			result.Notes = append(result.Notes, note)
		}
	}
	return result
}
