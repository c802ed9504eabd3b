package lsp

import "encoding/json"

// The parts of the Language Server Protocol 3.17 that are used.
type (
	position struct {
		Line      uint32 `json:"line"`
		Character uint32 `json:"character"`
	}
	textRange struct {
		Start position `json:"start"`
		End   position `json:"end"`
	}
	location struct {
		URI   string    `json:"uri"`
		Range textRange `json:"range"`
	}
	textEdit struct {
		Range   textRange `json:"range"`
		NewText string    `json:"newText"`
	}
	markup struct {
		Kind  string `json:"kind"`
		Value string `json:"value"`
	}

	initializeParams struct {
		Capabilities struct {
			General struct {
				PositionEncodings []string `json:"positionEncodings"`
			} `json:"general"`
			Workspace struct {
				DidChangeWatchedFiles struct {
					DynamicRegistration bool `json:"dynamicRegistration"`
				} `json:"didChangeWatchedFiles"`
			} `json:"workspace"`
		} `json:"capabilities"`
	}
	initializeResult struct {
		Capabilities capabilities `json:"capabilities"`
		ServerInfo   serverInfo   `json:"serverInfo"`
	}
	serverInfo struct {
		Name string `json:"name"`
	}
	capabilities struct {
		PositionEncoding string      `json:"positionEncoding"`
		Sync             syncOptions `json:"textDocumentSync"`
		Completion       triggers    `json:"completionProvider"`
		SignatureHelp    triggers    `json:"signatureHelpProvider"`
		Hover            bool        `json:"hoverProvider"`
		Definition       bool        `json:"definitionProvider"`
		Formatting       bool        `json:"documentFormattingProvider"`
		Symbols          bool        `json:"documentSymbolProvider"`
	}
	syncOptions struct {
		OpenClose bool `json:"openClose"`
		Change    int  `json:"change"`
		Save      bool `json:"save"`
	}
	triggers struct {
		Characters []string `json:"triggerCharacters"`
	}
	cancelParams struct {
		ID json.RawMessage `json:"id"`
	}

	// documentParams serves every method that is about a document.
	documentParams struct {
		TextDocument struct {
			URI     string `json:"uri"`
			Version int32  `json:"version"`
			Text    string `json:"text"`
		} `json:"textDocument"`
		Position       position `json:"position"`
		ContentChanges []struct {
			Range *textRange `json:"range"`
			Text  string     `json:"text"`
		} `json:"contentChanges"`
	}

	publishParams struct {
		URI         string       `json:"uri"`
		Version     *int32       `json:"version,omitempty"`
		Diagnostics []diagnostic `json:"diagnostics"`
	}
	diagnostic struct {
		Range    textRange `json:"range"`
		Severity int       `json:"severity"`
		Source   string    `json:"source"`
		Message  string    `json:"message"`
		Related  []related `json:"relatedInformation,omitempty"`
	}
	related struct {
		Location location `json:"location"`
		Message  string   `json:"message"`
	}
	logParams struct {
		Type    int    `json:"type"`
		Message string `json:"message"`
	}

	completionList struct {
		Incomplete bool             `json:"isIncomplete"`
		Items      []completionItem `json:"items"`
	}
	completionItem struct {
		Label         string   `json:"label"`
		Kind          int      `json:"kind"`
		Detail        string   `json:"detail,omitempty"`
		Documentation *markup  `json:"documentation,omitempty"`
		SortText      string   `json:"sortText"`
		TextEdit      textEdit `json:"textEdit"`
	}
	hover struct {
		Contents markup    `json:"contents"`
		Range    textRange `json:"range"`
	}
	symbolInformation struct {
		Name      string   `json:"name"`
		Kind      int      `json:"kind"`
		Location  location `json:"location"`
		Container string   `json:"containerName,omitempty"`
	}
	signatureHelp struct {
		Signatures      []signature `json:"signatures"`
		ActiveParameter int         `json:"activeParameter"`
	}
	signature struct {
		Label         string      `json:"label"`
		Documentation *markup     `json:"documentation,omitempty"`
		Parameters    []parameter `json:"parameters"`
	}
	parameter struct {
		Label string `json:"label"`
	}
)

const (
	severityError, severityWarning = 1, 2
	// syncWhole has the editor send all the text with each change, so that the two cannot drift apart.
	syncWhole = 1
	// watchEverything asks to hear of files that change on the disk. A template or data file may have any name.
	watchEverything = `{"registrations":[{"id":"files","method":"workspace/didChangeWatchedFiles","registerOptions":{"watchers":[{"globPattern":"**/*"}]}}]}`
)

func markdown(text string) *markup {
	if text == "" {
		return nil
	}
	return &markup{"markdown", text}
}
