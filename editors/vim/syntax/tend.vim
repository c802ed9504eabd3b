if exists('b:current_syntax')
  finish
endif
let b:current_syntax = 'tend'

" A string of several lines may have started anywhere.
syntax sync fromstart

" Keywords are contextual, so all is done by patterns. Of two at one place, the later wins.
syntax match tendWord /\<\h\w*/
syntax match tendFunction /\<\h\w*\ze(/
syntax match tendKind /\%(\%(^\|[{;]\)\s*\|\<\%(export\|collect\)\s\+\)\@80<=\h[[:alnum:]_.]*\ze\s\+\%(["'(]\|\%(\%(in\|for\|if\|else\)\>\)\@!\h\)/
syntax match tendType /\.\@1<!\<\%(any\|bool\|int\|float\|str\|duration\|ref\|list\|map\)\>[.(]\@!/
syntax match tendKeyword /\.\@1<!\<\%(as\|assert\|collect\|component\|else\|export\|fn\|for\|if\|import\|in\|let\|output\|plugin\|test\|type\)\>[.:]\@!/
syntax match tendConstant /\.\@1<!\<\%(true\|false\|null\)\>/
syntax match tendField /\%(\%(^\|[{(,]\)\s*\)\@80<=\h\w*\ze\s*=[=>]\@!/
syntax match tendReference /@\h[[:alnum:]_.]*/
syntax match tendNumber /\<\d\%(\w\|\.\d\|[eE]\@1<=[-+]\d\)*/
syntax match tendOperator /->\|\~>\|=>\|??\|&&\|||\|[=!<>]=/
syntax match tendComment /#.*/ contains=@Spell

syntax match tendEscape /\\\%([ntr"\\$]\|u\x\{4}\)/ contained
syntax region tendString start=/"/ end=/"/ end=/$/ contains=tendEscape,tendInterpolation
syntax region tendString start=/"""/ end=/"""/ contains=tendEscape,tendInterpolation
syntax region tendString start=/'/ end=/'/ end=/$/
syntax region tendString start=/'''/ end=/'''/

syntax cluster tendExpression contains=tendWord,tendFunction,tendKeyword,tendConstant,tendReference,tendNumber,tendOperator,tendString,tendBraces
syntax region tendInterpolation matchgroup=tendDelimiter start=/\${/ end=/}/ contained contains=@tendExpression
syntax region tendBraces start=/{/ end=/}/ contained contains=@tendExpression

highlight default link tendComment Comment
highlight default link tendConstant Constant
highlight default link tendDelimiter Special
highlight default link tendEscape SpecialChar
highlight default link tendField Identifier
highlight default link tendFunction Function
highlight default link tendKeyword Keyword
highlight default link tendKind Structure
highlight default link tendNumber Number
highlight default link tendOperator Operator
highlight default link tendReference Structure
highlight default link tendString String
highlight default link tendType Type
