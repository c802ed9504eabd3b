if exists('b:did_ftplugin')
  finish
endif
let b:did_ftplugin = 1

setlocal comments=:# commentstring=#\ %s formatoptions-=t suffixesadd=.tend
setlocal expandtab shiftwidth=2 softtabstop=2 autoindent

let b:undo_ftplugin = 'setlocal comments< commentstring< formatoptions< suffixesadd< expandtab< shiftwidth< softtabstop< autoindent<'
