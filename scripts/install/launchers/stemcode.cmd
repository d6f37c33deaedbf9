@echo off
setlocal
call :locate
rem The failing goto ends this batch file before Node starts. So Ctrl+C asks no question, and an update can replace it.
endlocal & goto #_end_# 2>nul || title %COMSPEC% & "%dp0%..\runtime\node.exe" "%dp0%..\dist\stemcode.js" %*

rem Outside a subroutine, a quoted name that was found on PATH gives the wrong folder.
:locate
set "dp0=%~dp0"
exit /b
