package system

// A mount is not innocuous: its check gives the device to findfs.

func (*cron) Innocuous() bool     { return true }
func (*hostname) Innocuous() bool { return true }
func (*sysctl) Innocuous() bool   { return true }
