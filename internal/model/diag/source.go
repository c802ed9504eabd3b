// Package diag locates problems in source text and renders them for people.
package diag

import (
	"fmt"
	"sort"
	"strings"
	"sync"
	"unicode/utf8"
)

// File is a source text that spans point into.
type File struct {
	// Name is the path as it is shown to the user.
	Name string
	Text string

	indexOnce  sync.Once
	lineStarts []int32
}

// Span is a range of bytes in a File. The zero Span points nowhere.
type Span struct {
	File       *File
	Start, End int32
}

// Position is a place in a file as people count it: from 1, in characters.
type Position struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// IsZero reports whether the span points nowhere.
func (s Span) IsZero() bool { return s.File == nil }

// Position gives the place where the span starts.
func (s Span) Position() Position {
	if s.File == nil {
		return Position{}
	}
	line, start := s.File.lineAt(s.Start)
	before := s.File.Text[start:s.File.clamp(s.Start)]
	return Position{File: s.File.Name, Line: line, Column: utf8.RuneCountInString(before) + 1}
}

func (s Span) String() string { return s.Position().String() }

// Compare orders spans by file name, then by offset.
func (s Span) Compare(other Span) int {
	if byName := strings.Compare(s.fileName(), other.fileName()); byName != 0 {
		return byName
	}
	return int(s.Start - other.Start)
}

func (s Span) fileName() string {
	if s.File == nil {
		return ""
	}
	return s.File.Name
}

func (f *File) clamp(offset int32) int { return min(max(int(offset), 0), len(f.Text)) }

// lineAt gives the number of the line that holds offset, and where it starts.
func (f *File) lineAt(offset int32) (line, start int) {
	f.indexOnce.Do(func() {
		f.lineStarts = append(make([]int32, 0, strings.Count(f.Text, "\n")+1), 0)
		for i := range len(f.Text) {
			if f.Text[i] == '\n' {
				f.lineStarts = append(f.lineStarts, int32(i+1))
			}
		}
	})
	line = max(sort.Search(len(f.lineStarts), func(i int) bool { return f.lineStarts[i] > offset }), 1)
	return line, int(f.lineStarts[line-1])
}
