# Writes each complete C program of the Markdown files to DIRECTORY/PAGE-LINE.c, and to PAGE-LINE.txt the fenced block
# that follows it after the line "It prints:".

FNR == 1 { fence = program = "" }

/^```/ && fence == "" { fence = $0; text = ""; start_line = FNR; next }

/^```/ {
    if (fence == "```c" && text ~ /int main\(/) {
        page = FILENAME
        sub(/.*\//, "", page)
        program = directory "/" page "-" start_line
        printf "%s", text >(program ".c")
    } else {
        if (program != "" && previous_text == "It prints:") printf "%s", text >(program ".txt")
        program = ""
    }
    fence = ""
    next
}

fence != "" { text = text $0 "\n"; next }

NF { previous_text = $0 }
