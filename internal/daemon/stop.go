package daemon

func (d *daemon) stop() {
	d.Log.Info("stopping")
	d.engine.Stop()
	d.running.Load().close()
	d.rejected.close()
}
