package api

func (s *Server) insightRoutes() []route { return nil }
