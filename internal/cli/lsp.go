package cli

type editorCommands struct{}
