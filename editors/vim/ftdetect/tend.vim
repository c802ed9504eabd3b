autocmd BufNewFile,BufRead *.tend setfiletype tend
