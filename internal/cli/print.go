package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"tend/internal/base/style"
	"tend/internal/model/diag"
	"tend/internal/model/report"
)

// versioned starts every JSON document.
type versioned struct {
	Version int `json:"version"`
}

func thisVersion() versioned { return versioned{report.Version} }

// printResult prints a command's result: as JSON if that was asked for, or else as text.
func printResult[T any](a *app, result T, text func(style.Style) string) error {
	if a.printed = true; a.JSON {
		return printJSON(a.stdout, result)
	}
	_, err := io.WriteString(a.stdout, text(style.For(a.stdout)))
	return err
}

// printDone reports an order that has no answer, unless it failed.
func printDone(a *app, err error, result string) error {
	if err != nil {
		return err
	}
	return printResult(a, struct {
		versioned
		Result string `json:"result"`
	}{thisVersion(), result}, func(style.Style) string { return result + "\n" })
}

func printJSON[T any](w io.Writer, document T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}

// printError shows a program's faults with their source, and any other error on one line.
func (a *app) printError(err error) {
	s := style.For(a.stderr)
	faults, ok := errors.AsType[diag.List](err)
	if !ok {
		fmt.Fprintln(a.stderr, s.Bad("tend:"), err)
		a.printJSONError(err)
		return
	}
	fmt.Fprint(a.stderr, faults.Render(s))
	if a.JSON {
		rejected := report.New(nil)
		rejected.Diagnostics = faults.Flat()
		// The faults are on standard error already.
		_ = printJSON(a.stdout, rejected)
	}
}

// printJSONError gives a script that asked for JSON a document, if the command has printed none.
func (a *app) printJSONError(err error) {
	if a.JSON && !a.printed {
		_ = printJSON(a.stdout, struct {
			versioned
			Error string `json:"error"`
		}{thisVersion(), err.Error()})
	}
}

func (a *app) warn(text string) { fmt.Fprintln(a.stderr, style.For(a.stderr).Warn("warning:"), text) }

func (a *app) note(text string) { fmt.Fprintln(a.stderr, style.For(a.stderr).Warn("note:"), text) }
