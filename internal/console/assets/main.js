document.body.append("tend");
