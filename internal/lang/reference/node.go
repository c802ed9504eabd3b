package reference

import "tend/internal/lang/syntax"

// Doc gives the comment that describes a node of a file.
func Doc(file *syntax.File, node syntax.Node) string { return describer{file: file}.doc(node) }

// Spelling gives a node as it is written, cut to one line.
func Spelling(node syntax.Node) string { return describer{}.spelling(node) }
