package schema

import (
	"tend/internal/base/panics"
	"tend/resource"
)

// Guard confines a panic in a method that looks only at a spec. Its error quotes nothing that the kind has said, which may be a secret.
func Guard(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = Panicked(panics.Discreet(cause))
		}
	}()
	return call()
}

// Panicked describes a kind's panic. It is for the function that has recovered.
func Panicked(cause string) error { return panics.Error("this kind", cause) }

// Validate applies a spec's own rules, if it has any.
func Validate(spec resource.Spec) error {
	if validator, ok := spec.(resource.Validator); ok {
		return Guard(validator.Validate)
	}
	return nil
}
