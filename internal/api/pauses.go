package api

// PauseConfig is what the routes of pauses need.
type PauseConfig struct{}

func (s *Server) pauseRoutes() []route { return nil }
