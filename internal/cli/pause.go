package cli

type steerCommands struct{}
