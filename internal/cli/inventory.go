package cli

type fleetCommands struct{}
