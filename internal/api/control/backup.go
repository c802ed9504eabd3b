package control

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"tend/internal/model/fleet"
)

const (
	backupRoute = clusterRoute + "backup"
	// failureTrailer comes after the body, since a backup can fail when most of it has been sent.
	failureTrailer = "Tend-Failure"
)

func serveBackup(routes *http.ServeMux, keeper fleet.Keeper) {
	routes.HandleFunc("POST "+backupRoute, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Trailer", failureTrailer)
		w.WriteHeader(http.StatusOK)
		if err := keeper.Backup(r.Context(), w); err != nil {
			w.Header().Set(failureTrailer, err.Error())
		}
	})
}

// Backup streams a backup from the daemon. After an error, what has been written is of no use.
func (c Client) Backup(ctx context.Context, to io.Writer) error {
	response, err := c.request(ctx, http.MethodPost, backupRoute, nil, copyLimit)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err := io.Copy(to, response.Body); err != nil {
		return fmt.Errorf("the backup is not complete: %w", err)
	}
	if failure := response.Trailer.Get(failureTrailer); failure != "" {
		return errors.New(failure)
	}
	return nil
}
