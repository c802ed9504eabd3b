package network

func (*interfaceSpec) Innocuous() bool { return true }
func (*addressSpec) Innocuous() bool   { return true }
func (*routeSpec) Innocuous() bool     { return true }
