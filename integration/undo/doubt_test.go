package undo

import (
	"regexp"
	"slices"
	"strings"
)

// doubt is what the manual does not promise of a path.
type doubt uint8

const (
	ofTime doubt = 1 << iota
	// ofRights is of the owner and the mode.
	ofRights
	ofSetuid
	// ofLayout is of the order of lines, of white space, and of headings.
	ofLayout
	ofAll
)

// heading matches those of the sections and the map that the scenarios use.
var heading, punctuation = regexp.MustCompile(`\[\w]|"s":`), regexp.MustCompile(`[{},\x{feff}]`)

// blur leaves out of a node what is in doubt.
func blur(n node, doubts doubt) node {
	if doubts&ofAll != 0 {
		return node{}
	}
	if doubts&ofTime != 0 {
		n.touched = false
	}
	if doubts&ofSetuid != 0 {
		n.mode &^= 0o4000
	}
	if doubts&ofRights != 0 {
		n.mode, n.theirs, n.theirGroup = 0, false, false
	}
	if doubts&ofLayout != 0 {
		words := strings.Fields(punctuation.ReplaceAllString(heading.ReplaceAllString(n.text, " "), " "))
		n.text = strings.Join(slices.Sorted(slices.Values(words)), " ")
	}
	return n
}

// agree reports whether two nodes differ only in what is in doubt.
func agree(want, got node, doubts doubt) bool {
	// A heading may be all that keeps a file that tend has made.
	isKept := want.form == absent && heading.MatchString(got.text) && blur(got, doubts).text == ""
	return isKept || blur(want, doubts) == blur(got, doubts)
}
