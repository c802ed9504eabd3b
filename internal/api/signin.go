package api

// SignInConfig is what the routes of sign-in need.
type SignInConfig struct{}

func (s *Server) signInRoutes() []route { return nil }
