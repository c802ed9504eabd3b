package durable

import "encoding/json"

// WriteJSON writes a document, laid out for people, that only its owner may read.
func WriteJSON[T any](path string, document T) error {
	text, err := json.MarshalIndent(document, "", "  ")
	if err != nil {
		return err
	}
	return Write(path, append(text, '\n'), 0o600)
}
